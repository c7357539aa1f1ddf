#include "daemon/peer/scatter.h"

#include "daemon/memory/vigil.h"
#include "daemon/peer/guest.h"
#include "daemon/peer/stream.h"
#include <utlist.h>
#include <uv.h>

enum { RETRY_MS = 1 };

/* Their size is bounded by that of the lanes that they came from. */
struct parked {
    struct parked *prev, *next;
    struct export *export;
    struct op op; /* its input follows */
};

static struct parked *all_parked;
static uv_timer_t *alarm_clock; /* only keeps the loop turning, while any op is parked */

static const struct op_preface *preface_of(const struct op *op) {
    return (const void *)(op + 1);
}

/* False if a range is taken. A pattern that does not fit comes from a client that has bypassed the
 * library's checks, and so misleads only itself. */
static bool try_to_apply(struct export *export, const struct op *op) {
    struct slot *slot = export->slot;
    struct ranges *ranges = &slot->header->ranges;
    const struct pattern *pattern = guest_pattern(export->peer, slot, op);
    uint64_t first = preface_of(op)->first;
    uint32_t needed = pattern ? op_ranges(op, pattern, first) : 0;
    if (!ranges_try(ranges, needed, RANGE_DAEMON)) {
        atomic_fetch_or(&ranges->wanted, needed);
        return false;
    }
    void *memory = (uint8_t *)(op + 1) + op_head_size(op);
    if (op_is_answered(op)) {
        void *output = stream_answer(export->peer, op, pattern ? FATE_NONE : FATE_REVOKED);
        memory = op->kind == OP_GATHER ? output : memory;
    }
    if (pattern)
        op_apply_pattern(op, slot->data, pattern, first, NULL, memory);
    ranges_give_back(ranges, needed);
    if (atomic_load(&ranges->wanted) & needed)
        atomic_fetch_and(&ranges->wanted, ~needed);
    if (pattern && (op->flags & OP_COUNTED))
        slot_count(slot, op_writes(op), 1);
    return true;
}

/* Whether an earlier op of its session waits on its slot; `end` is its own entry, or NULL. */
static bool is_behind(const struct export *export, const struct op *op, const struct parked *end) {
    for (const struct parked *parked = all_parked; parked != end; parked = parked->next)
        if (parked->export->slot == export->slot &&
            preface_of(&parked->op)->session == preface_of(op)->session)
            return true;
    return false;
}

static void on_alarm(uv_timer_t *timer) {
    (void)timer;
}

void scatter_serve(struct export *export, const struct op *op) {
    if (!(op_may_park(op) && is_behind(export, op, NULL)) && try_to_apply(export, op))
        return;
    struct parked *parked = must(malloc(offsetof(struct parked, op) + op->size));
    parked->export = export;
    memcpy((char *)parked + offsetof(struct parked, op), op, op->size);
    DL_APPEND(all_parked, parked);
    peer_wake(export->peer);
    if (!alarm_clock) {
        uv_timer_init(uv_default_loop(), alarm_clock = NEW(uv_timer_t));
        uv_timer_start(alarm_clock, on_alarm, RETRY_MS, RETRY_MS);
    }
}

static void on_closed(uv_handle_t *handle) {
    free(handle);
}

static void unpark(struct parked *parked) {
    DL_DELETE(all_parked, parked);
    free(parked);
    if (!all_parked) {
        uv_close((uv_handle_t *)alarm_clock, on_closed);
        alarm_clock = NULL;
    }
}

bool scatters_retry(struct peer *peer) {
    bool worked = false;
    struct parked *parked, *next;
    DL_FOREACH_SAFE (all_parked, parked, next) {
        struct export *export = parked->export;
        if (export->peer != peer)
            continue;
        peer_wake(peer);
        if (!is_behind(export, &parked->op, parked) && try_to_apply(export, &parked->op)) {
            slot_ring(export->slot);
            unpark(parked);
            worked = true;
        }
    }
    return worked;
}

void scatters_cancel(struct export *export, enum fate fate) {
    struct parked *parked, *next;
    DL_FOREACH_SAFE (all_parked, parked, next) {
        if (parked->export != export)
            continue;
        atomic_store(&export->slot->header->ranges.wanted, 0);
        if (export->peer->state == PEER_UP)
            stream_answer(export->peer, &parked->op, fate);
        unpark(parked);
    }
}
