#include "daemon/session/lane.h"

#include "daemon/memory/vigil.h"
#include "daemon/peer/flight.h"
#include "daemon/session/assist.h"
#include "daemon/session/petitioner.h"
#include "daemon/session/seat.h"
#include <time.h>
#include <utlist.h>

enum {
    TURN_BUDGET = LANE_CAPACITY, /* bytes that one lane may start in a turn */
    MAX_MOVING = 16,
    LONG_TRANSFER = 8 << 20, /* beside which a short sleep is nothing */
    EMPTY_TURNS_BEFORE_PARKING = 4096,
};

/* A run of records that succeed or fail together. */
struct passage {
    struct flight flight;
    struct lane *lane;
    struct passage *prev, *next;
    uint64_t start, end;
    struct slot *local;
    uint64_t counted;
    bool landed;
};

struct lane_record {
    uint64_t started; /* no op beyond it has left the daemon */
    uint32_t session, number;
};

struct lane {
    struct lane_record *record; /* as long as `session` */
    struct session *session;    /* NULL once it has ended */
    struct petitioner *petitioner;
    uint32_t number;
    struct slot *memory;
    struct lane_page *page;
    uint64_t position; /* of the next record to start */
    struct passage *passages;
    const struct peer *peer;   /* of those passages */
    unsigned moving, parkable; /* passages that later ops could overtake */
    uint64_t fence;            /* the position of the latest fenced op */
    enum fate previous_fate;
    uint32_t unregistered; /* the local handle that the fabric refused last, until it takes one */
    struct handle *target, *local; /* the latest of each, to spare the lookup */
    unsigned empty_turns;
    bool watched, stalled, lingered, kicked;
    bool in_run;              /* the latest op to start was a followed one */
    struct lane *prev, *next; /* among the watched */
    struct lane *next_of_session;
};

/* A record, copied out of the client's reach. */
struct submission {
    struct op op;
    struct handle *target, *local;
    uint8_t *memory;
};

enum outcome { STARTED, STALLED, MALFORMED };

static struct lane *watched_lanes;

static void watch_lane(struct lane *lane, bool watched) {
    if (watched && !lane->watched)
        DL_APPEND(watched_lanes, lane);
    else if (!watched && lane->watched)
        DL_DELETE(watched_lanes, lane);
    lane->watched = watched;
    lane->empty_turns = 0;
}

/* NULL if the handle will not do. */
static struct lane *create(struct session *session, uint64_t number) {
    struct handle *handle = handle_find(session, number);
    if (!handle || !handle->owns || handle->has_lane ||
        handle->slot->record->kind != SLOT_INTERNAL ||
        handle->slot->size < sizeof(struct lane_page))
        return NULL;
    struct lane *lane = NEW(struct lane);
    *lane = (struct lane){.session = session,
                          .petitioner = petitioner_ref(session->petitioner),
                          .number = handle->number,
                          .memory = slot_ref(handle->slot),
                          .page = (struct lane_page *)handle->slot->data,
                          .next_of_session = session->lanes};
    handle->has_lane = true;
    session->lanes = lane;
    watch_lane(lane, true);
    return lane;
}

int lane_open(struct session *session, const struct message *request) {
    struct lane *lane = create(session, request->handle);
    if (!lane)
        return fail(SLOTCOMM_EINVAL, "the slot cannot hold a lane");
    lane->record = store_add(RECORD_LANE, lane);
    *lane->record = (struct lane_record){0, store_number(session->record), lane->number};
    session_reply(session, request->id, 0, NULL, -1);
    return 0;
}

int lane_kick(struct session *session, const struct message *request) {
    if (request->flag)
        assist_kick(session);
    for (struct lane *lane = session->lanes; lane; lane = lane->next_of_session) {
        if (lane->number == request->handle) {
            watch_lane(lane, true);
            lane->kicked = true;
        }
    }
    return 0;
}

void lanes_forget(struct session *session, const struct handle *handle) {
    for (struct lane *lane = session->lanes; lane; lane = lane->next_of_session)
        if (lane->target == handle || lane->local == handle)
            lane->target = lane->local = NULL;
}

static struct op *record_at(const struct lane *lane, uint64_t position) {
    return (struct op *)(lane->page->ring + ring_offset(LANE_CAPACITY, position));
}

/* For a record that has been started. Its size is read again, so a client that has changed it
 * misleads only itself. */
static uint64_t position_after(const struct lane *lane, uint64_t position) {
    size_t size = align_up(ring_peek(lane->page->ring, LANE_CAPACITY, position), RING_ALIGNMENT);
    return ring_next(LANE_CAPACITY, position, MAX(size, sizeof(struct op)));
}

static void mark_failed(const struct passage *passage) {
    struct lane_page *page = passage->lane->page;
    /* Nobody waits for a group's letters, so only their group can tell of their loss. */
    if (passage->flight.fate == FATE_UNKNOWN && (passage->flight.op.flags & OP_LAZY) &&
        passage->lane->session)
        seats_doubt(passage->lane->session, passage->lane->peer);
    for (uint64_t at = passage->start; at < passage->end; at = position_after(passage->lane, at))
        record_at(passage->lane, at)->fate = (uint8_t)passage->flight.fate;
    /* Relaxed: the store to `completed` publishes it. */
    atomic_store_explicit(&page->failed_until, passage->end, memory_order_relaxed);
}

static void free_if_over(struct lane *lane) {
    if (lane->session || lane->passages)
        return;
    petitioner_unref(lane->petitioner);
    slot_unref(lane->memory);
    free(lane);
}

static void on_landed(struct flight *flight) {
    struct passage *passage = CONTAINER_OF(flight, struct passage, flight);
    struct lane *lane = passage->lane;
    passage->landed = true;
    lane->parkable -= op_may_park(&flight->op);
    if (flight->fate && !passage->next)
        lane->previous_fate = flight->fate;
    if (flight->fate == FATE_UNKNOWN && lane->in_run)
        atomic_store_explicit(&lane->page->cut_short, true, memory_order_relaxed);
    if (passage->local && passage->counted && !flight->fate) {
        slot_count(passage->local, !op_writes(&flight->op), passage->counted);
        slot_ring(passage->local);
    }
    bool awaited = false;
    while ((passage = lane->passages) && passage->landed) {
        if (passage->flight.fate)
            mark_failed(passage);
        /* Release: the client that sees this sees the results and fates. */
        atomic_store_explicit(&lane->page->completed, passage->end, memory_order_release);
        awaited = true;
        DL_DELETE(lane->passages, passage);
        slot_unref(passage->local);
        free(passage);
    }
    if (awaited && lane->session)
        session_ring(lane->session);
    free_if_over(lane);
}

ALWAYS_INLINE struct handle *resolve(struct lane *lane, struct handle **latest, uint32_t number) {
    if (unlikely(!*latest || (*latest)->number != number))
        *latest = handle_find(lane->session, number);
    return *latest;
}

ALWAYS_INLINE bool read_submission(struct lane *lane, uint32_t size, struct submission *out) {
    struct op *record = record_at(lane, lane->position), *op = &out->op;
    uint64_t local_offset;
    *op = *record;
    memcpy(&local_offset, record + 1, sizeof local_offset);
    atomic_signal_fence(memory_order_seq_cst); /* the compiler must not read the record again */
    op->size = size;
    out->target = resolve(lane, &lane->target, op->target);
    const struct proxy *proxy = out->target ? out->target->user.proxy : NULL;
    if (unlikely(!proxy || !out->target->fate || (op->flags & OP_PLACED) ||
                 op_check(op, proxy->size, proxy->writable) != OP_VALID ||
                 !op_is_aligned(op, proxy->skew)))
        return false;
    uint64_t bytes = MAX(op_input_size(op), op_output_size(op));
    if (!op->local) {
        out->local = NULL;
        out->memory = (uint8_t *)(record + 1);
        return op->length <= op_max_length(op) && size == op_record_size(bytes);
    }
    const struct handle *local = out->local = resolve(lane, &lane->local, op->local);
    if (unlikely(!local || !local->slot || !range_fits(local_offset, bytes, local->slot->size)))
        return false;
    out->memory = local->slot->data + local_offset;
    return size == op_record_size(sizeof local_offset) &&
           (local->writable || !op_output_size(op)) && op_is_plain(op);
}

static struct passage *begin_passage(struct lane *lane, const struct submission *submission) {
    struct passage *passage = must(malloc(sizeof *passage));
    *passage = (struct passage){
        .flight = {.op = submission->op, .memory = submission->memory, .landed = on_landed},
        .lane = lane,
        .start = lane->position,
        .end = ring_next(LANE_CAPACITY, lane->position, submission->op.size),
        .local = submission->local ? slot_ref(submission->local->slot) : NULL,
        .counted = submission->op.flags & OP_COUNTED};
    DL_APPEND(lane->passages, passage);
    lane->parkable += op_may_park(&submission->op);
    lane->peer = submission->target->user.proxy->peer;
    return passage;
}

static enum outcome refuse(struct lane *lane, const struct submission *submission, enum fate fate) {
    struct flight *flight = &begin_passage(lane, submission)->flight;
    flight->fate = fate;
    on_landed(flight);
    return STARTED;
}

/* The handles outlast a crash, so nothing else would keep a count or a signal from following bytes
 * that were lost. */
static NOINLINE enum outcome refuse_rest(struct lane *lane, const struct submission *submission) {
    lane->in_run = submission->op.flags & OP_FOLLOWED;
    atomic_store_explicit(&lane->page->cut_short, lane->in_run, memory_order_relaxed);
    return refuse(lane, submission, FATE_UNKNOWN);
}

static enum outcome start_bulk(struct lane *lane, const struct submission *submission) {
    struct proxy *proxy = submission->target->user.proxy;
    struct slot *slot = submission->local->slot;
    int code = peer_uses_rma(proxy->peer) ? slot_register(slot) : 0;
    if (code == FABRIC_BUSY || lane->moving == MAX_MOVING)
        return STALLED;
    lane->unregistered = code ? submission->op.local : 0;
    if (code) {
        log_warning("%s", error_sentence());
        return refuse(lane, submission, FATE_UNREGISTERED);
    }
    /* Woken on the client's core, the daemon has interrupted the call that starts this transfer,
     * and would hold it up for a time slice. A yield gives the core back only half of the time. */
    if (lane->kicked && submission->op.length >= LONG_TRANSFER)
        nanosleep(&(struct timespec){.tv_nsec = 10 * MICROSECOND}, NULL);
    lane->kicked = false;
    lane->previous_fate = FATE_NONE;
    flight_move(&begin_passage(lane, submission)->flight, proxy, slot->region, &lane->moving);
    return STARTED;
}

ALWAYS_INLINE void start_small(struct lane *lane, const struct submission *submission) {
    const struct op *op = &submission->op;
    struct proxy *proxy = submission->target->user.proxy;
    struct passage *last = lane->passages ? lane->passages->prev : NULL;
    lane->previous_fate = FATE_NONE;
    if (last && flight_is_open(&last->flight, proxy->peer) && !op_output_size(op) &&
        !op_has_preface(op) &&
        last->local == (submission->local ? submission->local->slot : NULL) &&
        last->flight.op.kind == op->kind) {
        flight_add(&last->flight, proxy, op, submission->memory);
        last->end = ring_next(LANE_CAPACITY, lane->position, op->size);
        last->counted += op->flags & OP_COUNTED;
    } else {
        struct flight *flight = &begin_passage(lane, submission)->flight;
        flight_send(flight, proxy);
        if (op_has_preface(op))
            petitioner_sign(lane->petitioner, proxy->peer, flight_record(flight, proxy->peer));
    }
}

/* A lane that is ending cannot wait, so what would stall fails. So do reads, since its client may
 * have been told that their buffers are its own again. */
ALWAYS_INLINE enum outcome start(struct lane *lane, const struct submission *submission,
                                 bool ending) {
    const struct op *op = &submission->op;
    const struct peer *peer = submission->target->user.proxy->peer;
    bool bulk = submission->local && flight_is_bulk(peer, op);
    if (unlikely(op->flags & OP_FENCED))
        lane->fence = lane->position;
    /* RMA passes small ops, and they pass it and parked ones. */
    bool blocked =
        lane->passages &&
        (peer != lane->peer || (bulk && lane->passages->start < lane->fence) ||
         ((lane->moving || lane->parkable) && (op->flags & (OP_ORDERED | OP_CHAINED | OP_FENCED))));
    if (unlikely(ending && (bulk || blocked || op->kind == OP_GET || !peer->window)))
        return refuse(lane, submission, FATE_DIED);
    if (unlikely(blocked))
        return STALLED;
    if (unlikely(atomic_load_explicit(&lane->page->cut_short, memory_order_relaxed)))
        return refuse_rest(lane, submission);
    if (unlikely(submission->target->fate != FATE_LIVE))
        return refuse(lane, submission, submission->target->fate);
    if (unlikely(lane->previous_fate && (op->flags & OP_CHAINED)))
        return refuse(lane, submission, lane->previous_fate);
    if (unlikely(lane->unregistered && lane->unregistered == op->local && (op->flags & OP_CHAINED)))
        return refuse(lane, submission, FATE_UNREGISTERED);
    if (unlikely(!flight_has_room(peer) && !ending))
        return STALLED;
    if (bulk)
        return start_bulk(lane, submission);
    start_small(lane, submission);
    return STARTED;
}

/* Leaves a lone op for one turn if its follower has not been submitted yet. */
ALWAYS_INLINE bool lingers(struct lane *lane, uint32_t size) {
    if (likely(!(record_at(lane, lane->position)->flags & OP_FOLLOWED)))
        return false;
    uint64_t next = ring_next(LANE_CAPACITY, lane->position, align_up(size, RING_ALIGNMENT));
    return lane->lingered = !lane->lingered && !ring_peek(lane->page->ring, LANE_CAPACITY, next);
}

static bool serve(struct lane *lane, size_t budget, bool ending) {
    uint64_t first = lane->position;
    enum outcome outcome = STARTED;
    for (uint32_t size; (size = ring_peek(lane->page->ring, LANE_CAPACITY, lane->position));) {
        struct submission submission;
        if (lane->position == first && lingers(lane, size) && !ending)
            break;
        bool overtakes = lane->passages && lane->position - lane->passages->start >= LANE_CAPACITY;
        outcome = !overtakes && read_submission(lane, size, &submission)
                      ? start(lane, &submission, ending)
                      : MALFORMED;
        if (unlikely(outcome != STARTED))
            break;
        lane->in_run = submission.op.flags & OP_FOLLOWED;
        lane->position = ring_next(LANE_CAPACITY, lane->position, size);
        if (lane->position - first >= budget)
            break;
    }
    lane->stalled = outcome != STARTED;
    lane->kicked = false;
    if (outcome == MALFORMED) {
        error_set("it submitted a malformed op");
        session_expel(lane->session);
    }
    if (lane->position == first)
        return false;
    lane->record->started = lane->position; /* the ops leave in peers_turn, which comes later */
    return true;
}

/* Sequentially consistent, like the client's store of a record and its load of the flag: one of
 * the two sides sees the other's store. */
static bool park(struct lane *lane) {
    atomic_store(&lane->page->unwatched, true);
    bool empty = !atomic_load(ring_word(lane->page->ring, LANE_CAPACITY, lane->position));
    watch_lane(lane, !empty);
    return empty;
}

bool lanes_turn(void) {
    bool worked = false;
    struct lane *lane, *next;
    DL_FOREACH_SAFE (watched_lanes, lane, next) {
        if (serve(lane, TURN_BUDGET, false)) {
            lane->empty_turns = 0;
            worked = true;
        } else if (!lane->stalled && ++lane->empty_turns > EMPTY_TURNS_BEFORE_PARKING) {
            park(lane);
        }
    }
    if (worked && (lane = watched_lanes)) { /* the lanes take turns at scarce room */
        DL_DELETE(watched_lanes, lane);
        DL_APPEND(watched_lanes, lane);
    }
    return worked;
}

bool lanes_park(void) {
    struct lane *lane, *next;
    DL_FOREACH_SAFE (watched_lanes, lane, next)
        if (!lane->stalled && !park(lane))
            return false;
    return true;
}

void lanes_end(struct session *session) {
    assist_end(session);
    while (session->lanes) {
        struct lane *lane = session->lanes;
        serve(lane, LANE_CAPACITY, true);
        for (struct passage *passage = lane->passages; passage; passage = passage->next)
            if (passage->flight.proxy)
                passage->flight.fate = FATE_DIED;
        session->lanes = lane->next_of_session;
        lane->session = NULL;
        store_remove(lane->record);
        watch_lane(lane, false);
        free_if_over(lane);
    }
}

/* The peer of the record at `position`, or NULL. */
static const struct peer *peer_at_position(const struct lane *lane, uint64_t position) {
    const struct handle *target = handle_find(lane->session, record_at(lane, position)->target);
    return target && target->fate == FATE_LIVE && target->user.proxy ? target->user.proxy->peer
                                                                     : NULL;
}

bool lanes_are_held(struct session *session) {
    for (const struct lane *lane = session->lanes; lane; lane = lane->next_of_session) {
        bool has_ops = ring_peek(lane->page->ring, LANE_CAPACITY, lane->position);
        const struct peer *peer = has_ops ? peer_at_position(lane, lane->position) : NULL;
        if (peer && !peer->window)
            return true;
    }
    return false;
}

static void fail_as_unknown(struct lane *lane, uint64_t start) {
    struct passage *passage = NEW(struct passage);
    *passage = (struct passage){
        .flight = {.op.flags = record_at(lane, start)->flags, .fate = FATE_UNKNOWN},
        .lane = lane,
        .start = start,
        .end = lane->position};
    for (uint64_t at = start; at < lane->position; at = position_after(lane, at))
        lane->in_run = record_at(lane, at)->flags & OP_FOLLOWED;
    lane->peer = peer_at_position(lane, start);
    DL_APPEND(lane->passages, passage);
    on_landed(&passage->flight);
}

/* `completed` is the client's to spoil, but at worst it has its own ops skipped. */
static void *revive(void *body) {
    struct lane_record *record = body;
    struct session *session = store_object(RECORD_SESSION, record->session);
    struct lane *lane =
        session && record->started % RING_ALIGNMENT == 0 ? create(session, record->number) : NULL;
    if (!lane)
        return NULL;
    uint64_t completed =
        align_down(atomic_load(&lane->page->completed) & INT64_MAX, RING_ALIGNMENT);
    lane->record = record;
    lane->position = record->started = MAX(record->started, completed);
    if (completed < lane->position && lane->position - completed <= (uint64_t)2 * LANE_CAPACITY)
        fail_as_unknown(lane, completed);
    else if (lane->position && atomic_load(&lane->page->failed_until) == lane->position)
        lane->previous_fate = FATE_UNKNOWN;
    return lane;
}

void lanes_restore(void) {
    store_revive(RECORD_LANE, revive);
}
