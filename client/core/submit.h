/* Writing an op into the calling thread's lane. It is inline, so that a caller with a constant kind
 * builds the record straight from registers. */
#pragma once

#include "client/core/lane.h"

/* The side of an op that is in this process. */
struct near {
    slotcomm_slot *slot; /* NULL for bare memory */
    const void *input;
    void *output;
    slotcomm_request *request; /* or NULL */
};

int submit_find_lane(slotcomm_slot *far, struct lane **out);
void submit_change_lane(slotcomm_slot *slot, struct lane *lane);
/* Gives the flags of the lane's next op, or an error if it is chained to an abandoned transfer. */
int submit_take_notes(struct lane *lane, uint8_t flags) __attribute__((cold));

/* Waits for room, and gives the place of the op's input, for a caller who builds it there and then
 * submits it. */
int submit_room(struct lane *lane, const struct op *op, void **input);
int submit_in_place(struct lane *lane, slotcomm_slot *far, const struct op *op, void *output,
                    const struct errand *begun);

ALWAYS_INLINE int submit_lane_to(slotcomm_slot *far, struct lane **out) {
    if (unlikely(atomic_load_explicit(&far->session->lost, memory_order_relaxed)))
        return session_check(far->session) ?: SLOTCOMM_ENODAEMON;
    /* Relaxed: only this thread stores it. */
    *out = atomic_load_explicit(&far->uses[thread_seat].lane, memory_order_relaxed);
    return likely(*out) ? 0 : submit_find_lane(far, out);
}

/* Relaxed: a flush covers only transfers that its caller knows to have been made. */
ALWAYS_INLINE void submit_note_use(slotcomm_slot *slot, struct lane *lane, uint64_t position) {
    struct use *use = &slot->uses[thread_seat];
    if (unlikely(atomic_load_explicit(&use->lane, memory_order_relaxed) != lane))
        submit_change_lane(slot, lane);
    atomic_store_explicit(&use->position, position, memory_order_relaxed);
}

/* Submits one record. Its bytes lie in `backing`, which the daemon knows, at `near->input` or
 * `near->output`; or else they travel in the record. `begun` is NULL or a partly filled errand. */
ALWAYS_INLINE int submit(struct lane *lane, slotcomm_slot *far, struct op op,
                         const struct near *near, const slotcomm_slot *backing,
                         const struct errand *begun) {
    size_t input_size = op_input_size(&op), output_size = op_output_size(&op);
    size_t size = op_record_size(backing ? sizeof(uint64_t) : MAX(input_size, output_size));
    int code = likely(lane_has_room(lane, size)) ? 0 : lane_wait_for_room(lane, size);
    if (code)
        return code;
    if (unlikely(lane->fenced | lane->abandoned)) {
        if ((code = submit_take_notes(lane, op.flags)) < 0)
            return code;
        op.flags = (uint8_t)code;
    }
    struct op *record = lane_prepare(lane, size);
    bool wrapped = near->slot && !near->slot->number, delivers = !backing && output_size;
    if (begun || wrapped || delivers || near->request) {
        struct errand errand = begun ? *begun : (struct errand){0};
        if (delivers) {
            errand.to = near->output;
            errand.from = record + 1;
            errand.size = output_size;
        }
        errand.wrapped = wrapped ? near->slot : NULL;
        errand.received = !op_writes(&op);
        errand.transfers = op.flags & OP_COUNTED;
        errand.request = near->request;
        if ((code = lane_add_errand(lane, size, errand)))
            return code;
    }
    op.target = far->number;
    op.local = backing ? backing->number : 0;
    if (backing)
        *(uint64_t *)(record + 1) =
            (uint64_t)((const uint8_t *)(op_writes(&op) ? near->input : near->output) -
                       backing->data);
    else if (near->input)
        copy_bytes(record + 1, near->input, input_size);
    uint64_t end = lane_publish(lane, record, op, size);
    if (!op_writes(&op) || (backing && backing == near->slot))
        atomic_store_explicit(&lane->source_mark, end, memory_order_relaxed);
    submit_note_use(far, lane, end);
    if (near->slot)
        submit_note_use(near->slot, lane, end);
    return 0;
}
