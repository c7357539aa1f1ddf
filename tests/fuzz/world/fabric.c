/* A fabric that finishes everything on the next poll, and checks the local side of each transfer.
 */
#include "daemon/fabric/fabric.h"

#include "daemon/log.h"
#include "proto/error.h"
#include "proto/frame.h"
#include "tests/fuzz/world/stand_in.h"
#include <stdlib.h>
#include <utlist.h>

struct region {
    uint8_t *memory;
    size_t size;
};

struct pending {
    struct pending *prev, *next;
    struct fabric_post *post; /* or else these: */
    void (*done)(void *context, int code);
    void *context;
};

static struct pending *pending;
static void (*take_notice)(uint32_t notice);

int fabric_open(const char *provider, const struct address *address,
                void (*on_message)(const uint8_t *data, size_t size)) {
    (void)provider, (void)address, (void)on_message;
    return fail(SLOTCOMM_ESYSTEM, "a fuzz target has no network");
}

const char *fabric_provider(void) {
    return "fake";
}

bool fabric_is_sockets(void) {
    return true;
}

struct bytes fabric_name(void) {
    return bytes_of("name");
}

bool fabric_gives_notice(void) {
    return true;
}

void fabric_on_notice(void (*on_notice)(uint32_t notice)) {
    take_notice = on_notice;
}

void fabric_give_notice(uint32_t notice) {
    take_notice(notice);
}

int fabric_add_peer(struct bytes name, const struct secret *pass, uint64_t *out) {
    (void)pass;
    *out = 0;
    return name.size == fabric_name().size ? 0 : fail(SLOTCOMM_EPROTOCOL, "another family");
}

struct address fabric_peer_address(uint64_t peer) {
    (void)peer;
    return (struct address){0};
}

void fabric_remove_peer(uint64_t peer) {
    (void)peer;
}

static int put_off(struct pending operation) {
    struct pending *copy = NEW(struct pending);
    *copy = operation;
    DL_APPEND(pending, copy);
    return 0;
}

int fabric_transfer(const struct fabric_transfer *transfer, struct fabric_post *post) {
    const struct region *region = transfer->region;
    EXPECT(range_fits((uint8_t *)transfer->memory - region->memory, transfer->size, region->size));
    return put_off((struct pending){.post = post});
}

int fabric_send(uint64_t peer, struct bytes head, struct bytes body,
                void (*done)(void *context, int code), void *context) {
    (void)peer;
    EXPECT(head.size + body.size <= FABRIC_MESSAGE_SIZE);
    return put_off((struct pending){.done = done, .context = context});
}

bool fabric_poll(void) {
    struct pending *first = pending;
    if (!first)
        return false;
    DL_DELETE(pending, first);
    if (first->post)
        first->post->done(first->post, 0);
    else
        first->done(first->context, 0);
    free(first);
    return true;
}

bool fabric_may_sleep(void) {
    return !pending;
}

bool region_pins(void) {
    return false;
}

int region_open(void *memory, size_t size, struct region **out) {
    *out = NEW(struct region);
    **out = (struct region){memory, size};
    return 0;
}

struct remote_region region_remote(const struct region *region) {
    return (struct remote_region){.key = region->size};
}

void region_close(struct region *region) {
    free(region);
}
