/* The only place where an op asks "here or there?". Here it is applied at once; there it is
 * submitted to the calling thread's lane. */
#pragma once

#include "client/core/counts.h"
#include "client/core/lane.h"

/* The side of an op that is in this process. */
struct near {
    slotcomm_slot *slot; /* NULL for bare memory */
    const void *input;
    void *output;
    slotcomm_request *request; /* or NULL */
};

int route_refuse(const slotcomm_slot *slot, const struct op *op) __attribute__((cold));

/* Whether the handle works and the op fits it. */
ALWAYS_INLINE int route_check(const slotcomm_slot *slot, const struct op *op) {
    if (likely(slot && slot_fate(slot) == FATE_LIVE &&
               op_check(op, slot->size, slot->writable) == OP_VALID))
        return 0;
    struct op copy = *op; /* so that the caller's can stay in registers */
    return route_refuse(slot, &copy);
}

int route_there(slotcomm_slot *far, const struct op *op, const struct near *near);

/* Starts a checked op. With bare memory, the input may be reused on return, and the output is
 * delivered by a later call on the session. Only a plain op may have more than MAX_INLINE bytes. */
ALWAYS_INLINE int route(slotcomm_slot *slot, const struct op *op, const struct near *near) {
    if (slot->route) { /* with copies, so that the local case works in registers */
        struct op op_copy = *op;
        struct near near_copy = *near;
        return route_there(slot, &op_copy, &near_copy);
    }
    op_apply(op, slot->header, slot->data, near->input, near->output);
    if (!(op->flags & OP_COUNTED)) {
        bell_ring_unfenced(&slot->header->bell);
        return 0;
    }
    slot_count(slot, op_writes(op), 1);
    if (near->slot)
        slot_count(near->slot, !op_writes(op), 1);
    return 0;
}

/* Checks and starts an op, and waits for its output. */
int route_ask(slotcomm_slot *slot, const struct op *op, const void *input, void *output);

/* The calling thread's lane towards a slot. */
int route_lane(slotcomm_slot *far, struct lane **out);

/* Submits one record. Its bytes lie in `backing`, which the daemon knows, at `near->input` or
 * `near->output`; or else they travel in the record. `errand` is NULL or partly filled in. */
int route_submit(struct lane *lane, slotcomm_slot *far, struct op op, const struct near *near,
                 const slotcomm_slot *backing, const struct errand *errand);
