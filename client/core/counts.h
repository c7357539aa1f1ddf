/* Counting transfers on slots that are mapped here. */
#pragma once

#include "client/core/slot.h"

/* Counts through the thread's own tally, which it claims if one is free, and rings the bell. */
void slot_count(slotcomm_slot *slot, bool received, uint64_t transfers);

/* Frees the tallies of a handle that is being released. */
void tallies_return(slotcomm_slot *slot);

/* Makes a death in the group end waits on the slot. */
int slot_expose_to(slotcomm_slot *slot, const struct party *party);
