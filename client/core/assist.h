/* The client's side of proto/assist.h. */
#pragma once

#include "client/core/slot.h"
#include "proto/op.h"

/* For less, the second core saves no more than it costs to agree with it. */
#define ASSIST_SMALLEST (256 * KIB)

/* Applies a checked put, get or contiguous accumulate between a mapped slot and `memory`, which
 * lies in `near` if that is not NULL. False if no help is to be had, and nothing was done. */
bool assist_apply(slotcomm_slot *slot, struct op op, slotcomm_slot *near, const void *memory);

/* Whether the daemon is waiting for such work. */
bool assist_is_at_hand(const slotcomm_session *session, uint64_t now);
