/* The client's end of a lane: a ring of ops from one thread to one other node.
 *
 * The producer writes records without a lock. Any thread may reap those that the daemon has
 * completed: it runs their errands, collects their failures and frees their room. */
#pragma once

#include "client/core/slot.h"
#include "proto/op.h"

/* What is left to do here once a run of records has completed. */
struct errand {
    uint64_t start, end;
    void *to; /* if set, a copy that delivers the result */
    const void *from;
    size_t size;
    /* With either of the first two, it scatters elements: the run from `first` on. */
    const struct pattern *pattern;
    size_t stride, element_size, first;
    uint64_t stage_end;     /* if set, the stage is free up to here */
    slotcomm_slot *wrapped; /* if set, it counts `transfers` */
    bool received;
    uint64_t transfers;
    slotcomm_request *request; /* if set, it gets the outcome */
};

/* The `producer` of the lanes that carry groups' steps, which need one order whichever thread
 * gives them. */
enum { SHARED_PRODUCER = 0 };

struct lane {
    struct lane *next;
    slotcomm_session *session;
    struct lane_page *page;
    uint64_t route;
    unsigned producer;
    uint32_t number;
    pthread_mutex_t producer_lock; /* of a shared lane */

    /* Positions: the end of all records, of those that a flush covers, and of those that still
     * need their source. */
    _Atomic uint64_t tail, flush_mark, source_mark;
    slotcomm_slot *stage;
    uint64_t stage_tail;
    /* For the next op: it is to be OP_FENCED; the error that cut the transfer before it short. */
    bool fenced;
    int abandoned;
    uint64_t room_deadline; /* of its producer's waits for room; see wait.h */

    pthread_mutex_t reaper_lock;
    _Atomic uint64_t reaped, stage_freed;
    struct buffer errands;
};

/* Acquire: a lane is complete before it is listed. */
static inline struct lane *lanes_first(slotcomm_session *session) {
    return atomic_load_explicit(&session->lanes, memory_order_acquire);
}

int lane_find(slotcomm_session *session, uint64_t route, unsigned producer, struct lane **out);
/* The same for a thread's number, which may be 0. */
int lane_find_own(slotcomm_session *session, uint64_t route, unsigned thread, struct lane **out);
void lanes_free(slotcomm_session *session);

/* Relaxed: only the producer changes it. */
static inline uint64_t lane_tail(const struct lane *lane) {
    return atomic_load_explicit(&lane->tail, memory_order_relaxed);
}

/* Acquire: the errands up to `position` have been run. */
static inline bool lane_has_reaped(const struct lane *lane, uint64_t position) {
    return atomic_load_explicit(&lane->reaped, memory_order_acquire) >= position;
}

void lane_reap_now(struct lane *lane);

/* Relaxed: lane_reap_now reads both again. */
static inline void lane_reap(struct lane *lane) {
    uint64_t reaped = atomic_load_explicit(&lane->reaped, memory_order_relaxed);
    if (reaped < lane_tail(lane) &&
        (atomic_load_explicit(&lane->page->completed, memory_order_relaxed) != reaped ||
         atomic_load_explicit(&lane->session->lost, memory_order_relaxed)))
        lane_reap_now(lane);
}

int lane_wait(struct lane *lane, uint64_t position, uint64_t deadline);

/* To submit a record: wait for room, prepare it, add its errand if it has one, fill it, publish. */
static inline bool lane_has_room(const struct lane *lane, size_t size) {
    return lane_has_reaped(lane, ring_room_needs(LANE_CAPACITY, lane_tail(lane), size));
}

int lane_wait_for_room(struct lane *lane, size_t size);

static inline struct op *lane_prepare(struct lane *lane, size_t size) {
    return ring_prepare(lane->page->ring, LANE_CAPACITY, lane_tail(lane), size);
}

int lane_add_errand(struct lane *lane, size_t record_size, struct errand errand);
void lane_kick(struct lane *lane) __attribute__((cold));

/* Fills in the record's head from `op`, and gives the position after it. */
ALWAYS_INLINE uint64_t lane_publish(struct lane *lane, struct op *record, struct op op,
                                    size_t size) {
    uint64_t end = ring_next(LANE_CAPACITY, lane_tail(lane), size);
    /* Field by field: a wide load of what was just stored narrowly would stall. */
    record->kind = op.kind;
    record->flags = op.flags;
    record->type = op.type;
    record->operation = op.operation;
    record->fate = FATE_NONE;
    record->target = op.target;
    record->local = op.local;
    record->offset = op.offset;
    record->length = op.length;
    /* Sequentially consistent, like the daemon's setting of `unwatched` and its last look at the
     * ring: one of the two sides sees the other's store. */
    atomic_store((_Atomic uint32_t *)record, (uint32_t)size);
    /* Release: a reaper that sees the tail may read the record. */
    atomic_store_explicit(&lane->tail, end, memory_order_release);
    if (!(op.flags & OP_LAZY))
        atomic_store_explicit(&lane->flush_mark, end, memory_order_relaxed);
    if (unlikely(atomic_load(&lane->page->unwatched)))
        lane_kick(lane);
    return end;
}
