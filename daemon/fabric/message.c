/* Small messages, through a fixed pool of registered buffers. */
#include "daemon/fabric/endpoint.h"

#include "daemon/log.h"
#include "proto/error.h"
#include <stdlib.h>
#include <string.h>

enum { RECEIVE_BUFFERS = 128, SEND_BUFFERS = 512 };

struct letter {
    struct fabric_post post;
    struct letter *next_free;
    void (*done)(void *context, int code);
    void *context;
    _Alignas(8) uint8_t data[FABRIC_MESSAGE_SIZE];
};

static struct letter *letters; /* those for receiving come first */
static struct letter *free_letters;
static size_t letters_used; /* those beyond have never been touched */
static struct region *region;
static void (*deliver)(const uint8_t *data, size_t size);

static int post_receive(struct letter *letter) {
    ssize_t status = fi_recv(endpoint.ep, letter->data, sizeof letter->data,
                             region_descriptor(region), FI_ADDR_UNSPEC, letter);
    return status ? fail_fabric("post a receive", status) : 0;
}

void messages_deliver_to(void (*on_message)(const uint8_t *data, size_t size)) {
    deliver = on_message;
}

int messages_open(void) {
    size_t count = RECEIVE_BUFFERS + SEND_BUFFERS;
    letters = must(calloc(count, sizeof *letters));
    int code = region_open_private(letters, count * sizeof *letters, &region);
    while (!code && letters_used < RECEIVE_BUFFERS)
        code = post_receive(&letters[letters_used++]);
    return code;
}

void messages_close(void) {
    region_close(region);
    free(letters);
    region = NULL;
    letters = free_letters = NULL;
    letters_used = 0;
}

bool messages_received(void *context, size_t size) {
    if ((uintptr_t)context - (uintptr_t)letters >= RECEIVE_BUFFERS * sizeof *letters)
        return false;
    struct letter *letter = context;
    deliver(letter->data, size);
    if (post_receive(letter))
        log_error("%s", error_sentence());
    return true;
}

static void recycle(struct letter *letter) {
    letter->next_free = free_letters;
    free_letters = letter;
}

static void on_sent(struct fabric_post *post, int code) {
    struct letter *letter = CONTAINER_OF(post, struct letter, post);
    recycle(letter);
    letter->done(letter->context, code);
}

int fabric_send(uint64_t peer, struct bytes head, struct bytes body,
                void (*done)(void *context, int code), void *context) {
    if (!free_letters && letters_used < RECEIVE_BUFFERS + SEND_BUFFERS)
        recycle(&letters[letters_used++]);
    struct letter *letter = free_letters;
    if (!letter)
        return FABRIC_BUSY;
    letter->post.done = on_sent;
    letter->done = done;
    letter->context = context;
    memcpy(mempcpy(letter->data, head.data, head.size), body.data, body.size);
    void *descriptor = region_descriptor(region);
    struct iovec whole = {letter->data, head.size + body.size};
    struct fi_msg message = {&whole, &descriptor, 1, peer, &letter->post, 0};
    int code = progress_posted(fi_sendmsg(endpoint.ep, &message, FI_COMPLETION));
    if (!code)
        free_letters = letter->next_free;
    return code;
}
