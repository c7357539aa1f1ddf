/* Managed locks (see proto/lock.h). Each holder and waiter has a claim in the store, and the lock's
 * word has the rest of its state. Every wish is answered at once. */
#pragma once

#include "daemon/memory/claimant.h"

enum answer lock_serve(struct claimant *claimant, struct slot *slot, const struct op *op,
                       uint16_t thread);

void locks_lose_claimant(struct claimant *claimant);
/* Passes on what guests took through an import whose token was revoked, once it has drained. */
void locks_lose_import(struct slot *slot, uint32_t peer, uint32_t number);
void locks_lose_slot(struct slot *slot);

/* `find` gives NULL for a claimant that is gone. `peer` is a record's number, or 0 for this node.
 */
void locks_restore(struct claimant *(*find)(uint64_t session, uint32_t uid, uint32_t peer));

struct claim_view {
    const struct claimant *claimant;
    uint64_t place;
    bool shared, waits;
};

/* Gives the number of claims. A lock among the slot's bytes is known only while it is managed. */
size_t locks_visit(const struct slot *slot,
                   void (*visit)(void *context, const struct slot *slot,
                                 const struct claim_view *claim),
                   void *context);
