/* fabric-stranger TARGET OWN: calls a fabric port without the cluster key, from an endpoint at the
 * second HOST:PORT. If it is let in, it sends what a peer would, under guessed cookies. */
#include "daemon/fabric/fabric.h"
#include "daemon/peer/stream.h"

#include <err.h>
#include <stdlib.h>
#include <uv.h>

enum { GUESSES = 4 };

static uint64_t target;
static bool finished;

static void on_message(const uint8_t *data, size_t size) {
    (void)data;
    errx(EXIT_FAILURE, "the daemon has answered with %zu bytes", size);
}

static void on_sent(void *context, int code) {
    (void)context;
    if (code)
        errx(EXIT_FAILURE, "%s", error_sentence());
    finished = true;
}

static void progress(void) {
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    fabric_poll();
}

static void send_put(uint8_t guess) {
    struct {
        struct secret cookie;
        uint64_t position;
    } envelope = {{{guess}}, 0};
    struct {
        struct op op;
        char bytes[8];
    } put = {{.size = sizeof put, .kind = OP_PUT, .flags = OP_COUNTED, .target = 1, .length = 8},
             "strange"};
    int code;
    while ((code = fabric_send(target, (struct bytes){&envelope, sizeof envelope},
                               (struct bytes){&put, sizeof put}, on_sent, NULL)) == FABRIC_BUSY)
        progress();
    if (code)
        errx(EXIT_FAILURE, "%s", error_sentence());
    for (finished = false; !finished;)
        progress();
}

int main(int argc, char **argv) {
    struct address address, own;
    union socket_address name;
    if (argc != 3 || address_resolve(argv[1], 0, &address) || address_resolve(argv[2], 0, &own))
        errx(EXIT_FAILURE, "give the HOST:PORT of a fabric endpoint, and then one's own");
    if (fabric_open(NULL, &own, on_message) ||
        fabric_add_peer((struct bytes){&name, address_to_socket(&address, &name)},
                        &(struct secret){0}, &target))
        errx(EXIT_FAILURE, "%s", error_sentence());
    for (int guess = 0; guess < GUESSES; guess++)
        send_put(guess);
    _exit(EXIT_SUCCESS);
}
