#include "client/rma/scatter.h"

#include "client/core/assist.h"
#include "client/core/wait.h"

/* Larger elements travel as plain puts and gets. */
enum { LARGEST_PACKED = MAX_INLINE / 4 };

/* An accumulate goes a few stripes at a time, so that others can work beside it. */
enum { LOCKED_AT_ONCE = 4 * RANGE_STRIPE };
/* With the daemon's help it goes all stripes at a time, unless it has met another of late. */
#define RIVALRY_MEMORY (10 * MILLISECOND)
static THREAD_LOCAL uint64_t met_rival_at;

/* How long a client leaves a range to the daemon, whose own retries are a millisecond apart. */
#define COURTESY (3 * MILLISECOND)

struct range_wish {
    slotcomm_slot *slot;
    uint32_t ranges;
    uint64_t yields_until;
};

static int try_ranges(struct range_wish *wish) {
    struct ranges *ranges = &wish->slot->header->ranges;
    /* Relaxed: it is only a hint. */
    if (unlikely(atomic_load_explicit(&ranges->wanted, memory_order_relaxed) & wish->ranges)) {
        uint64_t now = now_ns();
        wish->yields_until = wish->yields_until ?: now + COURTESY;
        if (now < wish->yields_until)
            return 0;
    }
    return ranges_try(ranges, wish->ranges, session_mark(wish->slot->session->who.session));
}

static int check_ranges(struct wait *wait) {
    struct range_wish *wish = wait->context;
    return route_check(wish->slot, &(struct op){.kind = OP_PUT}) ?: try_ranges(wish);
}

static uint8_t *near_array(const struct scatter *scatter, uint64_t first) {
    return scatter->near ? scatter->memory : scatter->memory + first * scatter->far->element_size;
}

static bool can_be_assisted(const struct scatter *scatter, const struct op *op, uint64_t size) {
    const struct pattern *far = scatter->far;
    return size >= ASSIST_SMALLEST && op->type && op->operation != SLOTCOMM_REPLACE &&
           !scatter->near && far->axis_count == 1 && far->extent == far->count * far->element_size;
}

static uint64_t locked_at_once(const struct scatter *scatter) {
    uint64_t now = can_be_assisted(scatter, &scatter->op, scatter->far->extent) ? now_ns() : 0;
    return now > met_rival_at + RIVALRY_MEMORY && assist_is_at_hand(scatter->slot->session, now)
               ? RANGE_COUNT * RANGE_STRIPE
               : LOCKED_AT_ONCE;
}

static int apply_here(const struct scatter *scatter, struct op op, uint64_t first) {
    slotcomm_slot *slot = scatter->slot;
    struct range_wish wish = {slot, op_ranges(&op, scatter->far, first), 0};
    if (wish.ranges && !try_ranges(&wish)) {
        met_rival_at = now_ns();
        int code = wait_until(&(struct wait){slot->session, check_ranges, &wish,
                                             "another process's accumulate", &slot->header->bell,
                                             first ? WAIT_FOREVER : WAIT_LIMITED, .polls = true});
        if (code)
            return code;
    }
    struct op row = op;
    row.offset += first * scatter->far->element_size;
    if (!can_be_assisted(scatter, &op, op.length) ||
        !assist_apply(slot, row, NULL, near_array(scatter, first)))
        op_apply_pattern(&op, slot->data, scatter->far, first, scatter->near,
                         near_array(scatter, first));
    ranges_give_back(&slot->header->ranges, wish.ranges);
    if (op.flags & OP_COUNTED)
        slot_count(slot, op_writes(&op), 1);
    return 0;
}

static int send_element(const struct scatter *scatter, struct op op, uint64_t element) {
    uint8_t *memory =
        near_array(scatter, element) + (scatter->near ? pattern_place(scatter->near, element) : 0);
    struct op plain = {.kind = op_writes(&op) ? OP_PUT : OP_GET,
                       .flags = OP_FOLLOWED,
                       .offset = op.offset + pattern_place(scatter->far, element),
                       .length = op.length};
    struct near near = {.input = memory, .output = memory};
    int code = route_there(scatter->slot, &plain, &near);
    if (code || !(op.flags & OP_COUNTED))
        return code;
    return route_there(scatter->slot,
                       &(struct op){.kind = plain.kind, .flags = OP_COUNTED | OP_CHAINED}, &near);
}

/* The elements are packed straight into the lane, or unpacked from it. */
static int send_run(const struct scatter *scatter, struct op op, uint64_t first) {
    size_t size = scatter->far->element_size;
    struct lane *lane = NULL;
    void *input;
    int code = submit_lane_to(scatter->slot, &lane) ?: submit_room(lane, &op, &input);
    if (code)
        return code;
    struct op_preface *preface = input;
    uint8_t *packed = (uint8_t *)input + op_head_size(&op), *array = near_array(scatter, first);
    *preface =
        (struct op_preface){.pattern = scatter->list ? scatter->list->number : 0, .first = first};
    if (!scatter->list)
        memcpy(preface + 1, scatter->far, sizeof *scatter->far);
    if (op.kind == OP_SCATTER) {
        if (scatter->near)
            pattern_pack(packed, scatter->near, array, first, op.length / size);
        else
            copy_bytes(packed, array, op.length);
        return submit_in_place(lane, scatter->slot, &op, NULL, NULL);
    }
    struct errand errand = {.pattern = scatter->near_stride ? NULL : scatter->near,
                            .stride = scatter->near_stride,
                            .element_size = size,
                            .first = first};
    return submit_in_place(lane, scatter->slot, &op, array, &errand);
}

int scatter_start(const struct scatter *scatter) {
    slotcomm_slot *slot = scatter->slot;
    const struct pattern *far = scatter->far;
    struct op op = scatter->op;
    if (!far->count) {
        op = (struct op){.kind = op_writes(&op) ? OP_PUT : OP_GET, .flags = OP_COUNTED};
        return route(slot, &op,
                     &(struct near){.input = scatter->memory, .output = scatter->memory});
    }
    int (*step)(const struct scatter *, struct op, uint64_t) = apply_here;
    uint64_t most = op.type ? locked_at_once(scatter) / far->element_size : far->count, first = 0;
    int code = 0;
    if (slot->route && far->element_size > LARGEST_PACKED) {
        step = send_element;
        most = 1;
    } else if (slot->route) {
        step = send_run;
        op.flags = scatter->list ? 0 : OP_DESCRIBED;
        most = align_down(op_max_length(&op), CACHE_LINE) / far->element_size;
        code = scatter->list ? pattern_teach(scatter->list, slot) : 0;
    }
    while (!code && first < far->count) {
        uint64_t count = MIN(far->count - first, most);
        op.length = count * far->element_size;
        op.flags &= ~OP_FOLLOWED;
        op.flags |= first + count == far->count ? OP_COUNTED : OP_FOLLOWED;
        code = step(scatter, op, first);
        first += code ? 0 : count;
    }
    return route_conclude(code, first, slot, &(struct near){0});
}
