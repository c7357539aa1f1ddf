/* Asking a slot's daemon for a lock or a vigil, and hearing its nudges. */
#pragma once

#include "client/core/route.h"

/* Gives the daemon's `enum answer`, or an error. It does not time out, so no answer is lost. */
int petition(slotcomm_slot *slot, const struct op *op, unsigned thread);

int fail_no_room(const char *what);

/* Makes sure that the session is nudged at the slot's next change, and gives a number, never 0,
 * that will then be another. */
int vigil_keep(slotcomm_slot *slot, uint64_t *news);
