/* The node's one libfabric endpoint: registered regions, RMA and small messages. */
#pragma once

#include "proto/address.h"
#include "proto/token.h"
#include "proto/value.h"

#define FABRIC_MESSAGE_SIZE 4096

enum { FABRIC_BUSY = 1 }; /* nothing was posted; try again on a later turn */

/* An operation that the fabric holds. Its memory is the fabric's until `done` is called, which
 * happens from fabric_poll, exactly once for each post that gave 0. */
struct fabric_post {
    void *provider_context[8];
    void (*done)(struct fabric_post *post, int code);
};

struct region;

/* What a peer needs in order to reach a region. */
struct remote_region {
    uint64_t key, base;
};

struct fabric_transfer {
    bool writes;
    uint64_t peer;
    void *memory;
    const struct region *region;
    struct remote_region remote;
    uint64_t offset, size;
    uint32_t notice; /* if not 0, the target is given it once the write has landed */
};

/* Port 0 in `address` picks a free one. */
int fabric_open(const char *provider, const struct address *address,
                void (*on_message)(const uint8_t *data, size_t size));
/* Ends every operation without calling back. Regions may be closed until fabric_close. */
void fabric_stop(void);
void fabric_close(void);

/* "" while the fabric is closed. */
const char *fabric_provider(void);
bool fabric_is_sockets(void);
struct bytes fabric_name(void);

/* Whether writes can carry a notice, which then also covers earlier writes to the same peer. */
bool fabric_gives_notice(void);
void fabric_on_notice(void (*on_notice)(uint32_t notice));

/* On tcp and verbs, the two connect only if the peer has added this node with the same `pass`. */
int fabric_add_peer(struct bytes name, const struct secret *pass, uint64_t *out);
/* Unset for a provider that does not use IP. */
struct address fabric_peer_address(uint64_t peer);
/* Closes the connection, which makes its pending operations fail. */
void fabric_remove_peer(uint64_t peer);

/* A write is done once its bytes are visible at the target. */
int fabric_transfer(const struct fabric_transfer *transfer, struct fabric_post *post);

/* Copies both parts into one message. Those to one peer arrive in order. */
int fabric_send(uint64_t peer, struct bytes head, struct bytes body,
                void (*done)(void *context, int code), void *context);

/* Makes progress, and says whether anything completed. */
bool fabric_poll(void);
/* Whether the loop may block, now that it would be woken for the fabric. */
bool fabric_may_sleep(void);

/* Whether registering takes time in proportion to the size; it may then run on any thread. */
bool region_pins(void);
int region_open(void *memory, size_t size, struct region **out);
struct remote_region region_remote(const struct region *region);
void region_close(struct region *region);
