/* Memory that the daemon owns. A slot ends when its owner lets go, but its bytes are neither reused
 * nor uncharged until every handle, peer and transfer has dropped its reference. */
#pragma once

#include "daemon/fabric/fabric.h"
#include "daemon/memory/arena.h"
#include "daemon/memory/cost.h"
#include "proto/error.h"
#include "proto/frame.h"
#include "proto/shared.h"

/* Smaller slots are never registered, since RMA is not worth it for any part of them. */
#define SLOT_MIN_REGISTERED (8 * KIB)

struct slot {
    struct slot_record *record;
    struct slot_header *header;
    uint8_t *data;
    size_t size;
    size_t references;
    struct segment *segment;
    struct cell *cell; /* if it was carved from an arena */
    struct grant *grants;
    struct name *name;
    bool has_owner;     /* otherwise it has ended, or lasts by its name */
    struct lock *locks; /* those that are managed, by place */
    struct vigil *vigils;
    struct region *region;
    bool registering;
    struct kept_error registration_error;
    struct slot_cost cost;
    struct sweep sweep;
};

/* What one session's slots have in common. */
struct slot_owner {
    struct session_record *session;
    struct arena *arena;
    struct segment *mirror; /* holds adopted pages, each at the offset that is its address */
};

int slot_allocate(struct slot_owner *owner, size_t size, enum slot_kind kind, struct slot **out);
int slot_adopt(struct slot_owner *owner, uint64_t address, size_t size, bool new_mirror,
               struct slot **out);
void slot_owner_end(struct slot_owner *owner);

/* Each then has one reference, and no owner. */
void slots_restore(void);
void slot_owner_restore(struct slot_owner *owner);

static inline struct slot *slot_ref(struct slot *slot) {
    slot->references++;
    return slot;
}

/* NULL is ignored. */
void slot_unref(struct slot *slot);

/* How far its first byte lies after a multiple of 8. */
static inline unsigned slot_skew(const struct slot *slot) {
    return (uintptr_t)slot->data % sizeof(uint64_t);
}

/* Gives 0 once `region` is set, FABRIC_BUSY while that is under way, or an error. */
int slot_register(struct slot *slot);

static inline void slot_count(struct slot *slot, bool received, uint64_t transfers) {
    struct tally *tally = &slot->header->tallies[TALLY_DAEMON];
    tally_add(received ? &tally->received : &tally->sent, transfers);
}

/* Tells those who wait on the slot that somebody who could write it has died. */
void slot_lose_writer(struct slot *slot, const struct identity *writer);
