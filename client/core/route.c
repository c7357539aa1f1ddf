#include "client/core/route.h"

#include "client/core/blame.h"
#include "client/core/request.h"
#include "client/core/stage.h"
#include <inttypes.h>

int route_refuse(const slotcomm_slot *slot, const struct op *op) {
    if (!slot)
        return fail(SLOTCOMM_EINVAL,
                    "a slot is NULL; pass a handle from alloc, wrap, adopt, import or lookup");
    enum fate fate = slot_fate(slot);
    if (fate != FATE_LIVE)
        return blame_slot(slot, fate);
    switch (op_check(op, slot->size, slot->writable)) {
    case OP_OUT_OF_RANGE:
        return fail(SLOTCOMM_ERANGE,
                    "%" PRIu64 " bytes at offset %" PRIu64
                    " %s the %s slot, which has %zu; check the offset and the size",
                    op->length, op->offset,
                    op->offset + op->length < op->offset ? "overflow and pass the end of"
                                                         : "pass the end of",
                    op_writes(op) ? "destination" : "source", slot->size);
    case OP_READ_ONLY:
        return fail(
            SLOTCOMM_EREADONLY,
            "the slot's token is read-only; ask its owner for one with SLOTCOMM_READ_WRITE");
    default:
        return fail(SLOTCOMM_EINVAL, "the operation is malformed");
    }
}

static NOINLINE int find_lane(slotcomm_slot *far, struct lane **out) {
    /* Spares threads without a seat, and fresh handles, the search. */
    static THREAD_LOCAL struct {
        uint64_t session, route;
        unsigned producer;
        struct lane *lane;
    } latest;
    unsigned producer = thread_number();
    if (!producer)
        return fail(SLOTCOMM_ELIMIT, "too many threads make transfers; use fewer than 65,536");
    if (latest.session != far->session->who.session || latest.route != far->route ||
        latest.producer != producer) {
        int code = lane_find(far->session, far->route, producer, out);
        if (code)
            return code;
        latest = (__typeof__(latest)){far->session->who.session, far->route, producer, *out};
    }
    *out = latest.lane;
    return 0;
}

int route_lane(slotcomm_slot *far, struct lane **out) {
    if (unlikely(atomic_load_explicit(&far->session->lost, memory_order_relaxed)))
        return session_check(far->session);
    /* Relaxed: only this thread stores it. */
    *out = atomic_load_explicit(&far->uses[thread_seat].lane, memory_order_relaxed);
    return likely(*out) ? 0 : find_lane(far, out);
}

static NOINLINE void change_lane(slotcomm_slot *slot, struct lane *lane) {
    struct use *use = &slot->uses[thread_seat];
    const struct lane *before = atomic_load(&use->lane);
    if (!thread_seat || (before && !lane_has_reaped(before, atomic_load(&use->position))))
        atomic_store(&slot->scattered, true);
    if (thread_seat)
        atomic_store(&use->lane, lane);
}

/* Relaxed: a flush covers only transfers that its caller knows to have been made. */
ALWAYS_INLINE void note_use(slotcomm_slot *slot, struct lane *lane, uint64_t position) {
    struct use *use = &slot->uses[thread_seat];
    if (unlikely(atomic_load_explicit(&use->lane, memory_order_relaxed) != lane))
        change_lane(slot, lane);
    atomic_store_explicit(&use->position, position, memory_order_relaxed);
}

ALWAYS_INLINE int submit(struct lane *lane, slotcomm_slot *far, struct op op,
                         const struct near *near, const slotcomm_slot *backing,
                         const struct errand *begun) {
    size_t input_size = op_input_size(&op), output_size = op_output_size(&op);
    size_t size = op_record_size(backing ? sizeof(uint64_t) : MAX(input_size, output_size));
    int code = likely(lane_has_room(lane, size)) ? 0 : lane_wait_for_room(lane, size);
    if (code)
        return code;
    struct op *record = lane_prepare(lane, size);
    bool wrapped = near->slot && !near->slot->number, delivers = !backing && output_size;
    if (begun || wrapped || delivers || near->request) {
        struct errand errand = begun ? *begun : (struct errand){0};
        if (delivers)
            errand = (struct errand){.to = near->output, .from = record + 1, .size = output_size};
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
    else
        copy_bytes(record + 1, near->input, input_size);
    uint64_t end = lane_publish(lane, record, op, size);
    if (!op_writes(&op) || (backing && backing == near->slot))
        atomic_store_explicit(&lane->source_mark, end, memory_order_relaxed);
    note_use(far, lane, end);
    if (near->slot)
        note_use(near->slot, lane, end);
    return 0;
}

int route_submit(struct lane *lane, slotcomm_slot *far, struct op op, const struct near *near,
                 const slotcomm_slot *backing, const struct errand *errand) {
    return submit(lane, far, op, near, backing, errand);
}

int route_there(slotcomm_slot *far, const struct op *op, const struct near *near) {
    struct lane *lane = NULL;
    int code = route_lane(far, &lane);
    if (code)
        return code;
    if (near->slot && near->slot->number)
        return submit(lane, far, *op, near, near->slot, NULL);
    if (likely(op->length <= MAX_INLINE))
        return submit(lane, far, *op, near, NULL, NULL);
    return stage_transfer(lane, far, op, near);
}

int route_ask(slotcomm_slot *slot, const struct op *op, const void *input, void *output) {
    int code = route_check(slot, op);
    if (code || !slot->route)
        return code ?: route(slot, op, &(struct near){.input = input, .output = output});
    slotcomm_request request = {.session = slot->session};
    return request_finish(&request,
                          route_there(slot, op, &(struct near){NULL, input, output, &request}));
}
