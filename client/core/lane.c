#include "client/core/lane.h"

#include "client/core/blame.h"
#include "client/core/counts.h"
#include "client/core/flush.h"
#include "client/core/request.h"
#include "client/core/wait.h"
#include <stdlib.h>

static int create(slotcomm_session *session, uint64_t route, unsigned producer, struct lane **out) {
    slotcomm_slot *memory = NULL;
    struct lane *lane = malloc(sizeof *lane);
    int code = lane ? slot_alloc_internal(session, sizeof *lane->page, &memory) : fail_no_memory();
    if (code) {
        free(lane);
        return code;
    }
    call_and_forget(session, &(struct message){.type = MESSAGE_LANE, .handle = memory->number});
    *lane = (struct lane){.session = session,
                          .page = (struct lane_page *)memory->data,
                          .route = route,
                          .producer = producer,
                          .number = memory->number,
                          .producer_lock = PTHREAD_MUTEX_INITIALIZER,
                          .reaper_lock = PTHREAD_MUTEX_INITIALIZER,
                          .next = lanes_first(session)};
    while (!atomic_compare_exchange_weak(&session->lanes, &lane->next, lane))
        continue;
    *out = lane;
    return 0;
}

int lane_find(slotcomm_session *session, uint64_t route, unsigned producer, struct lane **out) {
    for (*out = lanes_first(session); *out; *out = (*out)->next)
        if ((*out)->route == route && (*out)->producer == producer)
            return 0;
    return create(session, route, producer, out);
}

int lane_find_own(slotcomm_session *session, uint64_t route, unsigned thread, struct lane **out) {
    if (!thread)
        return fail(SLOTCOMM_ELIMIT, "too many threads make transfers; use fewer than 65,536");
    return lane_find(session, route, thread, out);
}

void lanes_free(slotcomm_session *session) {
    for (struct lane *lane = lanes_first(session), *next; lane; lane = next) {
        next = lane->next;
        buffer_free(&lane->errands);
        free(lane);
    }
    atomic_store(&session->lanes, NULL);
}

void lane_kick(struct lane *lane) {
    atomic_store(&lane->page->unwatched, false);
    call_and_forget(lane->session, &(struct message){.type = MESSAGE_KICK, .handle = lane->number});
}

static struct errand *first_errand(const struct lane *lane) {
    return (struct errand *)buffer_data(&lane->errands);
}

static size_t errand_count(const struct lane *lane) {
    return buffer_size(&lane->errands) / sizeof(struct errand);
}

static bool can_merge(const struct errand *a, const struct errand *b) {
    return a->end == b->start && !a->to && !b->to && !a->stage_end && !b->stage_end &&
           a->wrapped == b->wrapped && a->received == b->received && a->request == b->request;
}

int lane_add_errand(struct lane *lane, size_t record_size, struct errand errand) {
    int code = 0;
    errand.start = lane_tail(lane);
    errand.end = ring_next(LANE_CAPACITY, errand.start, record_size);
    pthread_mutex_lock(&lane->reaper_lock);
    struct errand *last = errand_count(lane) ? first_errand(lane) + errand_count(lane) - 1 : NULL;
    if (last && can_merge(last, &errand)) {
        last->end = errand.end;
        last->transfers += errand.transfers;
    } else if (!buffer_append(&lane->errands, &errand, sizeof errand)) {
        code = fail_no_memory();
    } else if (errand.request) {
        request_hold(errand.request);
    }
    pthread_mutex_unlock(&lane->reaper_lock);
    return code;
}

static void report_failure(struct lane *lane, const struct op *op, struct errand *errand) {
    slotcomm_session *session = lane->session;
    pthread_mutex_lock(&session->lock);
    slotcomm_slot *far = slot_numbered(session, op->target),
                  *near = slot_numbered(session, op->local);
    pthread_mutex_unlock(&session->lock);
    if (errand) {
        errand->to = NULL;
        errand->transfers -= op->flags & OP_COUNTED;
    }
    if (!far || (op->flags & OP_LAZY))
        return;
    /* The daemon gives one fate, and a near slot that has ended may be its cause. */
    bool near_ended = near && op->fate && slot_fate(near) == op->fate;
    int code = blame_slot(near_ended ? near : far, op->fate);
    fail_later(errand ? errand->request : NULL, far,
               errand && errand->wrapped ? errand->wrapped : near, code);
}

/* Records from `completed` on have failed because the daemon is gone. */
static void collect_failures(struct lane *lane, uint64_t position, uint64_t completed,
                             uint64_t end) {
    for (size_t next_errand = 0; position < end;) {
        const struct op *op =
            (const struct op *)ring_word(lane->page->ring, LANE_CAPACITY, position);
        while (next_errand < errand_count(lane) && first_errand(lane)[next_errand].end <= position)
            next_errand++;
        struct errand *errand =
            next_errand < errand_count(lane) ? first_errand(lane) + next_errand : NULL;
        if (op->fate || position >= completed)
            report_failure(lane, op, errand && errand->start <= position ? errand : NULL);
        position = ring_next(LANE_CAPACITY, position, MAX(op->size, sizeof *op));
    }
}

static void unpack(const struct errand *errand) {
    struct pattern strided;
    char why[PATTERN_WHY_SIZE];
    size_t count = errand->size / errand->element_size;
    if (!errand->pattern) /* it was checked, in full, when the transfer started */
        pattern_init_strided(&strided, errand->element_size, errand->stride, errand->first + count,
                             why);
    pattern_unpack(errand->pattern ?: &strided, errand->to, errand->from, errand->first, count);
}

static void run_errand(struct lane *lane, const struct errand *errand) {
    if (errand->to && (errand->pattern || errand->stride))
        unpack(errand);
    else if (errand->to)
        copy_bytes(errand->to, errand->from, errand->size);
    if (errand->stage_end) /* release: the copy has been made */
        atomic_store_explicit(&lane->stage_freed, errand->stage_end, memory_order_release);
    if (errand->wrapped && errand->transfers)
        slot_count(errand->wrapped, errand->received, errand->transfers);
    if (errand->request)
        request_let_go(errand->request);
}

void lane_reap_now(struct lane *lane) {
    pthread_mutex_lock(&lane->reaper_lock);
    bool lost = atomic_load(&lane->session->lost);
    uint64_t reaped = atomic_load(&lane->reaped), completed = atomic_load(&lane->page->completed);
    /* Not past the tail, which is what orders the producer's stores within this process. */
    uint64_t tail = atomic_load(&lane->tail), end = MAX(reaped, lost ? tail : MIN(completed, tail));
    if (unlikely(end > completed || atomic_load(&lane->page->failed_until) > reaped))
        collect_failures(lane, reaped, completed, end);
    for (; errand_count(lane) && first_errand(lane)->end <= end;
         buffer_consume(&lane->errands, sizeof(struct errand)))
        run_errand(lane, first_errand(lane));
    /* Release, to pair with lane_has_reaped. */
    atomic_store_explicit(&lane->reaped, end, memory_order_release);
    pthread_mutex_unlock(&lane->reaper_lock);
}

struct lane_goal {
    struct lane *lane;
    uint64_t position;
};

static int has_reached(struct wait *wait) {
    const struct lane_goal *goal = wait->context;
    return lane_has_reaped(goal->lane, goal->position);
}

int lane_wait(struct lane *lane, uint64_t position, uint64_t deadline) {
    if (lane_has_reaped(lane, position))
        return 0;
    return wait_until(&(struct wait){lane->session, has_reached,
                                     &(struct lane_goal){lane, position},
                                     "transfers to another node", .deadline = deadline});
}

int lane_wait_for_room(struct lane *lane, size_t size) {
    return lane_wait(lane, ring_room_needs(LANE_CAPACITY, lane_tail(lane), size),
                     lane->room_deadline);
}
