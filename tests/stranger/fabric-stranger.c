/* fabric-stranger HOST:PORT: talks to a test's daemon on its fabric port, without the cluster key.
 * It sends what a peer would, under guessed cookies, and writes with guessed keys and notices. */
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

static void on_written(struct fabric_post *post, int code) {
    (void)post, (void)code; /* a wrong key costs the connection */
    finished = true;
}

static void progress(void) {
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    fabric_poll();
}

static void finish(int code) {
    if (code)
        errx(EXIT_FAILURE, "%s", error_sentence());
    for (finished = false; !finished;)
        progress();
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
    finish(code);
}

static void write_with_notice(struct fabric_transfer transfer) {
    struct fabric_post post = {.done = on_written};
    int code;
    while ((code = fabric_transfer(&transfer, &post)) == FABRIC_BUSY)
        progress();
    finish(code);
}

int main(int argc, char **argv) {
    static char bytes[8] = "strange";
    struct address address, own;
    union socket_address name;
    struct region *region;
    if (argc != 2 || address_resolve(argv[1], 0, &address))
        errx(EXIT_FAILURE, "give the HOST:PORT of a fabric endpoint");
    own = address;
    address_set_port(&own, 0);
    if (fabric_open(NULL, &own, on_message) || region_open(bytes, sizeof bytes, &region) ||
        fabric_add_peer((struct bytes){&name, address_to_socket(&address, &name)}, &target))
        errx(EXIT_FAILURE, "%s", error_sentence());
    for (int guess = 0; guess < GUESSES; guess++)
        send_put(guess);
    /* A device's own keys can be guessed, so there only the network keeps strangers out. */
    for (uint32_t guess = 0; guess < 2 * GUESSES && fabric_is_sockets(); guess++)
        write_with_notice((struct fabric_transfer){.writes = true,
                                                   .peer = target,
                                                   .memory = bytes,
                                                   .region = region,
                                                   .remote.key = guess / 2,
                                                   .size = guess % 2 * sizeof bytes,
                                                   .notice = 1 + guess / 2});
    _exit(EXIT_SUCCESS);
}
