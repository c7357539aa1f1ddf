#include "client/core/submit.h"

int submit_find_lane(slotcomm_slot *far, struct lane **out) {
    /* Spares threads without a seat, and fresh handles, the search. */
    static THREAD_LOCAL struct {
        uint64_t session, route;
        unsigned producer;
        struct lane *lane;
    } latest;
    unsigned producer = thread_number();
    if (latest.session != far->session->who.session || latest.route != far->route ||
        latest.producer != producer) {
        int code = lane_find_own(far->session, far->route, producer, out);
        if (code)
            return code;
        latest = (__typeof__(latest)){far->session->who.session, far->route, producer, *out};
    }
    *out = latest.lane;
    return 0;
}

void submit_change_lane(slotcomm_slot *slot, struct lane *lane) {
    struct use *use = &slot->uses[thread_seat];
    const struct lane *before = atomic_load(&use->lane);
    if (!thread_seat || (before && !lane_has_reaped(before, atomic_load(&use->position))))
        atomic_store(&slot->scattered, true);
    if (thread_seat)
        atomic_store(&use->lane, lane);
}

int submit_take_notes(struct lane *lane, uint8_t flags) {
    int abandoned = lane->abandoned;
    lane->abandoned = 0;
    if (abandoned && (flags & OP_CHAINED))
        return fail(abandoned, "a transfer was cut short, so what was to follow it was not sent");
    flags |= lane->fenced ? OP_FENCED : 0;
    lane->fenced = false;
    return flags;
}

int submit_room(struct lane *lane, const struct op *op, void **input) {
    size_t size = op_record_size(MAX(op_input_size(op), op_output_size(op)));
    int code = lane_has_room(lane, size) ? 0 : lane_wait_for_room(lane, size);
    *input = code ? NULL : lane_prepare(lane, size) + 1;
    return code;
}

int submit_in_place(struct lane *lane, slotcomm_slot *far, const struct op *op, void *output,
                    const struct errand *begun) {
    return submit(lane, far, *op, &(struct near){.output = output}, NULL, begun);
}
