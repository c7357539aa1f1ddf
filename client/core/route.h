/* The only place where an op asks "here or there?". Here it is applied at once; there it is
 * submitted to the calling thread's lane. */
#pragma once

#include "client/core/assist.h"
#include "client/core/counts.h"
#include "client/core/stage.h"

int route_refuse(const slotcomm_slot *slot, const struct op *op) __attribute__((cold));

#define fail_misaligned(offset, width)                                                             \
    fail(SLOTCOMM_EINVAL,                                                                          \
         "the word at offset %zu is misaligned; its address must be a multiple of %zu",            \
         (size_t)(offset), (size_t)(width))

/* Whether the handle works and the op fits it. */
ALWAYS_INLINE int route_check(const slotcomm_slot *slot, const struct op *op) {
    if (likely(slot && slot_fate(slot) == FATE_LIVE &&
               op_check(op, slot->size, slot->writable) == OP_VALID &&
               op_is_aligned(op, slot->skew)))
        return 0;
    struct op copy = *op; /* so that the caller's can stay in registers */
    return route_refuse(slot, &copy) ?: SLOTCOMM_EINVAL;
}

ALWAYS_INLINE int route_there_inline(slotcomm_slot *far, const struct op *op,
                                     const struct near *near) {
    struct lane *lane = NULL;
    int code = submit_lane_to(far, &lane);
    if (unlikely(code))
        return code;
    if (near->slot && near->slot->number)
        return submit(lane, far, *op, near, near->slot, NULL);
    if (likely(op->length <= MAX_INLINE || !op_is_plain(op)))
        return submit(lane, far, *op, near, NULL, NULL);
    struct op op_copy = *op; /* so that the caller's can stay in registers */
    struct near near_copy = *near;
    return stage_transfer(lane, far, &op_copy, &near_copy);
}

int route_there(slotcomm_slot *far, const struct op *op, const struct near *near);

/* Starts a checked op. With bare memory, the input may be reused on return, and the output is
 * delivered by a later call on the session. Only a plain op may exceed op_max_length. */
ALWAYS_INLINE int route(slotcomm_slot *slot, const struct op *op, const struct near *near) {
    if (slot->route)
        return route_there_inline(slot, op, near);
    if (likely(op->length < ASSIST_SMALLEST) || !op_is_plain(op) ||
        !assist_apply(slot, *op, near->slot, op_writes(op) ? near->input : near->output))
        op_apply(op, slot->header, slot->data, near->input, near->output);
    if (!(op->flags & OP_COUNTED))
        return op_writes(op) ? slot_ring(slot) : 0;
    slot_count(slot, op_writes(op), 1);
    if (near->slot)
        slot_count(near->slot, !op_writes(op), 1);
    return 0;
}

/* Checks and starts an op, and waits for its output. */
int route_ask(slotcomm_slot *slot, const struct op *op, const void *input, void *output);

/* Gives the result of a call that sends pieces. Once one has started, the call can no longer claim
 * to have started nothing, so its error is reported later. */
int route_conclude(int code, bool started, slotcomm_slot *far, const struct near *near);
