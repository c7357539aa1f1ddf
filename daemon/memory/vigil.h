/* A vigil earns a session one nudge at a slot's next change. It serves those who cannot sleep on
 * the slot's bell: sessions of other nodes, and event loops. */
#pragma once

#include "daemon/memory/claimant.h"

enum answer vigil_keep(struct claimant *claimant, struct slot *slot);

/* Nudges all who keep one on the slot. */
void vigils_end(struct slot *slot);
void vigils_lose_claimant(struct claimant *claimant);

/* To be called after every change that the daemon makes to a slot. */
static inline void slot_ring(struct slot *slot) {
    bell_ring(&slot->header->bell);
    if (unlikely(slot->vigils))
        vigils_end(slot);
}
