#include "client/core/submit.h"

int submit_find_lane(slotcomm_slot *far, struct lane **out) {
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

void submit_change_lane(slotcomm_slot *slot, struct lane *lane) {
    struct use *use = &slot->uses[thread_seat];
    const struct lane *before = atomic_load(&use->lane);
    if (!thread_seat || (before && !lane_has_reaped(before, atomic_load(&use->position))))
        atomic_store(&slot->scattered, true);
    if (thread_seat)
        atomic_store(&use->lane, lane);
}
