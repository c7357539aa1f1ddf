/* Managed locks (see proto/lock.h). Each holder and waiter has a claim in the store, and the lock's
 * word has the rest of its state. Every wish is answered at once. */
#pragma once

#include "daemon/memory/claimant.h"

enum answer lock_serve(struct claimant *claimant, struct slot *slot, const struct op *op,
                       uint16_t thread);

void locks_lose_claimant(struct claimant *claimant);
void locks_lose_slot(struct slot *slot);
