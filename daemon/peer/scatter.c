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

/* Those of one session on one slot. Only the first is ever tried. */
struct queue {
    struct queue_key {
        const struct peer *peer;
        const struct slot *slot;
        uint64_t session;
    } key;
    struct parked *parked;
    UT_hash_handle hh;
};

static struct queue *queues;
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

static void on_alarm(uv_timer_t *timer) {
    (void)timer;
}

static struct queue *open_queue(struct queue_key key) {
    struct queue *queue = NEW(struct queue);
    queue->key = key;
    HASH_ADD(hh, queues, key, sizeof key, queue);
    if (!alarm_clock) {
        uv_timer_init(uv_default_loop(), alarm_clock = NEW(uv_timer_t));
        uv_timer_start(alarm_clock, on_alarm, RETRY_MS, RETRY_MS);
    }
    return queue;
}

void scatter_serve(struct export *export, const struct op *op) {
    struct queue_key key = {export->peer, export->slot, preface_of(op)->session};
    struct queue *queue = NULL;
    if (op_may_park(op))
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): no padding
        HASH_FIND(hh, queues, &key, sizeof key, queue);
    if (!queue && try_to_apply(export, op))
        return;
    struct parked *parked = must(malloc(offsetof(struct parked, op) + op->size));
    parked->export = export;
    memcpy((char *)parked + offsetof(struct parked, op), op, op->size);
    queue = queue ?: open_queue(key);
    DL_APPEND(queue->parked, parked);
    peer_wake(export->peer);
}

static void unpark(struct queue *queue, struct parked *parked) {
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a lone element has no next
    DL_DELETE(queue->parked, parked);
    free(parked);
}

static void on_closed(uv_handle_t *handle) {
    free(handle);
}

static void close_if_empty(struct queue *queue) {
    if (queue->parked)
        return;
    HASH_DEL(queues, queue);
    free(queue);
    if (!queues) {
        uv_close((uv_handle_t *)alarm_clock, on_closed);
        alarm_clock = NULL;
    }
}

bool scatters_retry(struct peer *peer) {
    bool worked = false;
    struct queue *queue, *next;
    HASH_ITER (hh, queues, queue, next) {
        if (queue->key.peer != peer)
            continue;
        peer_wake(peer);
        while (queue->parked && try_to_apply(queue->parked->export, &queue->parked->op)) {
            slot_ring(queue->parked->export->slot);
            unpark(queue, queue->parked);
            worked = true;
        }
        close_if_empty(queue);
    }
    return worked;
}

void scatters_cancel(struct export *export, enum fate fate) {
    struct queue *queue, *next_queue;
    struct parked *parked, *next;
    HASH_ITER (hh, queues, queue, next_queue) {
        if (queue->key.slot != export->slot)
            continue;
        atomic_store(&export->slot->header->ranges.wanted, 0);
        DL_FOREACH_SAFE (queue->parked, parked, next) {
            if (parked->export != export)
                continue;
            if (export->peer->state == PEER_UP)
                stream_answer(export->peer, &parked->op, fate);
            unpark(queue, parked);
        }
        close_if_empty(queue);
    }
}
