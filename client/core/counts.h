/* Counting and announcing changes to slots that are mapped here, and waiting for them. */
#pragma once

#include "client/core/slot.h"

/* Wakes those who sleep on the slot's bell, and tells the daemon if it keeps vigils. Gives 0. */
int slot_wake(const slotcomm_slot *slot) __attribute__((cold));

/* To be called after every change to a mapped slot. Gives 0. */
ALWAYS_INLINE int slot_ring(const slotcomm_slot *slot) {
    return unlikely(bell_seems_armed(&slot->header->bell)) ? slot_wake(slot) : 0;
}

/* The same after a change that the session's other threads, or its event loop, may wait for. */
void session_ring(slotcomm_session *session);

/* Counts through the thread's own tally, which it claims if one is free, and rings the bell. */
void slot_count(slotcomm_slot *slot, bool received, uint64_t transfers);

/* Frees the tallies of a handle that is being released. */
void tallies_return(slotcomm_slot *slot);

/* Makes a death in the group end waits on the slot. */
int slot_expose_to(slotcomm_slot *slot, const struct party *party);

/* Gives what `look` gives, unless that is 0 and the handle has ended or a possible writer has died.
 * Before it says so it looks again with `last` set, since what came before the end wins over it.
 * `*endings_seen` starts as 0. */
int slot_look_unless_dead(slotcomm_slot *slot, uint64_t *endings_seen,
                          int (*look)(void *context, bool last), void *context);
