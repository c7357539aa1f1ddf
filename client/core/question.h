/* Blocking atomics on another node, under a time limit. One that times out stays with its handle,
 * and the thread's next equal call takes it up, so that a repeated call is applied once. */
#pragma once

#include "client/core/route.h"

/* As route_ask, for a checked op on one word. */
int question_ask(slotcomm_slot *slot, const struct op *op, struct op_operands operands, void *old);

/* Nothing may be under way through the handle. */
void questions_free(slotcomm_slot *slot);
