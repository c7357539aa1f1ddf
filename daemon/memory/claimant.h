/* A session, of this node or another, as the locks and vigils on this node's slots know it. */
#pragma once

#include "daemon/memory/slot.h"
#include "proto/op.h"
#include <uthash.h>

struct peer;

struct claimant {
    uint64_t session;
    uint32_t uid;
    /* Tells the session to look again. It must not call back into this module. */
    void (*nudge)(struct claimant *claimant);
    /* Tells a session of this node that a peer holds something of it. */
    void (*hosted)(struct claimant *claimant, struct peer *peer);
    struct address node; /* for a session of another node, with the number of its record */
    uint32_t peer;

    uint32_t mark; /* set while it is listed as one that maps slots */
    struct claim *claims;
    struct vigil *vigils;
    UT_hash_handle hh;
};

/* For a session of this node, whose mark may appear in lock words. */
void claimant_list(struct claimant *claimant);
struct claimant *claimant_marked(uint32_t mark);
void claimants_nudge(void);

/* Passes its locks on. Its transfers must have drained. */
void claimant_end(struct claimant *claimant);

/* Serves a checked OP_LOCK or OP_WATCH. */
enum answer claimant_petition(struct claimant *claimant, struct slot *slot, const struct op *op,
                              uint16_t thread);
