/* The client's side of proto/lock.h. */
#include "client/rma/lock.h"

#include "client/core/flush.h"
#include "client/core/hold.h"
#include "client/core/request.h"
#include "client/core/wait.h"
#include "client/rma/atomic.h"
#include "client/rma/petition.h"

struct attempt {
    slotcomm_slot *slot;
    struct op op;
    unsigned thread;
    _Atomic uint64_t *word; /* if the slot is mapped here */
    int answer;
    uint32_t nudges;
    bool repeated;
};

ALWAYS_INLINE _Atomic uint64_t *word_of(const slotcomm_slot *slot, size_t place) {
    return place == SLOTCOMM_WHOLE_SLOT ? &slot->header->lock
                                        : (_Atomic uint64_t *)(slot->data + place);
}

/* Sequentially consistent, so that each holder sees all that the one before did. */
ALWAYS_INLINE bool swap(_Atomic uint64_t *word, uint64_t from, uint64_t to) {
    return atomic_compare_exchange_strong(word, &from, to);
}

ALWAYS_INLINE bool take(_Atomic uint64_t *word, const slotcomm_slot *slot, unsigned thread,
                        unsigned mode) {
    return swap(word, 0, lock_word(slot->session->who.session, thread, mode));
}

/* Relaxed: the swap checks it again. */
ALWAYS_INLINE bool give_back(_Atomic uint64_t *word, const slotcomm_slot *slot, unsigned thread) {
    uint64_t held = atomic_load_explicit(word, memory_order_relaxed);
    return (held & ~(uint64_t)(LOCK_SHARED | LOCK_EXCLUSIVE)) ==
               lock_word(slot->session->who.session, thread, 0) &&
           swap(word, held, 0);
}

static struct op lock_op(size_t place, enum lock_wish wish, unsigned mode) {
    bool whole = place == SLOTCOMM_WHOLE_SLOT;
    return (struct op){.kind = OP_LOCK,
                       .flags = wish == LOCK_RELEASE ? OP_ORDERED : 0,
                       .type = mode,
                       .operation = wish,
                       .offset = whole ? 0 : place,
                       .length = whole ? 0 : sizeof(uint64_t)};
}

/* A crash may lose a petition or only its answer, so it is repeated, and may find its work done.
 * A try cannot be, since it would not tell its own hold from another's. */
static int insist(slotcomm_slot *slot, const struct op *op, unsigned thread, bool *repeated) {
    int answer;
    while ((answer = petition(slot, op, thread)) == SLOTCOMM_EUNKNOWN && op->operation != LOCK_TRY)
        *repeated = true;
    if (*repeated && answer == ANSWER_HELD_ALREADY)
        return ANSWER_INHERITED; /* the lost answer may have said so */
    return *repeated && answer == ANSWER_NOT_HELD ? ANSWER_DONE : answer;
}

/* If this fails, the slot or the way to it has ended, and the lock with it. */
static void abandon(slotcomm_slot *slot, struct hold hold) {
    struct op op = lock_op(hold.place, LOCK_RELEASE, LOCK_ORPHANED);
    (void)insist(slot, &op, hold.thread, &(bool){false});
}

static int begin(struct attempt *attempt, slotcomm_slot *slot, size_t place, enum lock_wish wish,
                 unsigned mode, unsigned thread) {
    *attempt = (struct attempt){.slot = slot, .op = lock_op(place, wish, mode), .thread = thread};
    if (wish != LOCK_RELEASE && mode != SLOTCOMM_SHARED && mode != SLOTCOMM_EXCLUSIVE)
        return fail(SLOTCOMM_EINVAL,
                    "the lock's mode is unknown; pass SLOTCOMM_SHARED or SLOTCOMM_EXCLUSIVE");
    int code = route_check(slot, &attempt->op);
    if (!code && !slot->number)
        return fail(SLOTCOMM_EWRAPPED, "wrapped memory cannot be locked, because the daemon does "
                                       "not own it; use slotcomm_alloc or slotcomm_adopt");
    attempt->word = code || slot->route ? NULL : word_of(slot, place);
    return code ?: holds_prepare(slot, abandon);
}

/* A short hold is waited out without the daemon, unless there is a queue to be fair to. */
static int take_when_free(struct wait *wait) {
    struct attempt *attempt = wait->context;
    uint64_t word = atomic_load(attempt->word);
    if (!word && take(attempt->word, attempt->slot, attempt->thread, attempt->op.type))
        attempt->answer = ANSWER_DONE;
    return attempt->answer == ANSWER_DONE || wait->drowsy ||
           (word & (LOCK_MANAGED | LOCK_ORPHANED | (attempt->op.type & LOCK_SHARED)));
}

/* One holder may go through the daemon and the next through the word. Their threads are ordered
 * by the daemon's own accesses, but ThreadSanitizer sees only what this process does. */
static void synchronise(const struct attempt *attempt) {
    if (attempt->word)
        atomic_fetch_or(attempt->word, 0);
}

static int ask(struct attempt *attempt) {
    attempt->nudges = atomic_load(&attempt->slot->session->page->nudges);
    synchronise(attempt);
    attempt->answer = insist(attempt->slot, &attempt->op, attempt->thread, &attempt->repeated);
    synchronise(attempt);
    return MIN(attempt->answer, 0);
}

static int ask_when_nudged(struct wait *wait) {
    struct attempt *attempt = wait->context;
    int code = route_check(attempt->slot, &attempt->op);
    if (!code && atomic_load(&wait->session->page->nudges) != attempt->nudges)
        code = ask(attempt);
    return code ?: attempt->answer != ANSWER_BUSY;
}

static int queue(struct attempt *attempt) {
    struct kept_error failure = {0};
    error_keep(&failure, wait_until(&(struct wait){attempt->slot->session, ask_when_nudged, attempt,
                                                   .what = "a lock"}));
    if (failure.code) {
        attempt->op.operation = LOCK_WITHDRAW;
        (void)ask(attempt);
    }
    return error_take(&failure);
}

static NOINLINE int acquire(slotcomm_slot *slot, size_t place, unsigned mode, unsigned thread,
                            bool repeats, bool *taken, bool *inherited) {
    struct attempt attempt;
    int code = begin(&attempt, slot, place, taken ? LOCK_TRY : LOCK_QUEUE, mode, thread);
    if (code)
        return code;
    attempt.repeated = repeats;
    attempt.answer =
        attempt.word && take(attempt.word, slot, thread, mode) ? ANSWER_DONE : ANSWER_BUSY;
    if (attempt.answer == ANSWER_BUSY && attempt.word && !taken)
        code =
            wait_until(&(struct wait){slot->session, take_when_free, &attempt, .what = "a lock"});
    if (!code && attempt.answer == ANSWER_BUSY)
        code = ask(&attempt);
    if (!code && attempt.answer == ANSWER_BUSY && !taken)
        code = queue(&attempt);
    if (code)
        return code;
    if (attempt.answer == ANSWER_HELD_ALREADY)
        return fail(SLOTCOMM_EINVAL,
                    "this thread holds the lock already, and would wait for ever; unlock it first");
    if (attempt.answer > ANSWER_BUSY)
        return fail_no_room("lock");
    if (attempt.answer != ANSWER_BUSY)
        hold_note(slot, (struct hold){place, thread});
    if (taken)
        *taken = attempt.answer != ANSWER_BUSY;
    if (inherited)
        *inherited = attempt.answer == ANSWER_INHERITED;
    return 0;
}

static NOINLINE int release(slotcomm_slot *slot, size_t place, unsigned thread) {
    struct attempt attempt;
    int code = begin(&attempt, slot, place, LOCK_RELEASE, 0, thread);
    /* Afar, the release travels behind the thread's transfers, and so saves a round trip. */
    if (code || (attempt.word && (code = flush_wait(slot, FLUSH_ALL, WAIT_LIMITED))))
        return code;
    if (!(attempt.word && give_back(attempt.word, slot, thread)) && (code = ask(&attempt)))
        return code;
    if (attempt.answer != ANSWER_DONE)
        return fail(SLOTCOMM_EINVAL, "this thread does not hold the lock; only the thread that "
                                     "took it can unlock it, once");
    hold_forget(slot, (struct hold){place, thread});
    return flush_report(slot);
}

/* The common case, which makes no call. */
ALWAYS_INLINE bool is_at_hand(const slotcomm_slot *slot, size_t place) {
    bool whole = place == SLOTCOMM_WHOLE_SLOT;
    return likely(thread_seat && slot && slot->number &&
                  (whole ? !slot->route && slot->writable && slot_fate(slot) == FATE_LIVE
                         : word_is_at_hand(slot, place, sizeof(uint64_t))));
}

int slotcomm_lock(slotcomm_slot *slot, size_t place, slotcomm_lock_mode mode, bool *inherited) {
    if (inherited)
        *inherited = false;
    _Atomic size_t *hold = is_at_hand(slot, place) ? hold_first(slot, thread_seat, NO_HOLD) : NULL;
    if (hold && (mode == SLOTCOMM_SHARED || mode == SLOTCOMM_EXCLUSIVE) &&
        take(word_of(slot, place), slot, thread_seat, mode)) {
        atomic_store_explicit(hold, place, memory_order_relaxed);
        return 0;
    }
    return acquire(slot, place, mode, thread_number(), false, NULL, inherited);
}

/* Sends the read behind a try for the lock; it is worth something only if that succeeds. */
static NOINLINE int try_and_read(slotcomm_slot *slot, size_t place, unsigned mode,
                                 const struct op *get, void *dst, uint64_t *answer) {
    struct attempt attempt;
    slotcomm_request request = {.session = slot->session};
    struct op_preface preface = {.thread = thread_number()};
    int code = begin(&attempt, slot, place, LOCK_TRY, mode, preface.thread);
    attempt.op.flags = OP_FOLLOWED;
    code = code ?: route_there(slot, &attempt.op, &(struct near){NULL, &preface, answer, &request});
    code = code ?: route_there(slot, get, &(struct near){NULL, NULL, dst, &request});
    code = request_finish(&request, code);
    if (*answer <= ANSWER_INHERITED)
        hold_note(slot, (struct hold){place, preface.thread});
    return code;
}

static NOINLINE int unlock_after(slotcomm_slot *slot, size_t place, int code) {
    struct kept_error failure = {0};
    error_keep(&failure, code);
    (void)slotcomm_unlock(slot, place);
    return error_take(&failure);
}

int slotcomm_lock_and_get(slotcomm_slot *slot, size_t place, slotcomm_lock_mode mode,
                          bool *inherited, void *dst, size_t offset, size_t size) {
    struct op get = {.kind = OP_GET, .offset = offset, .length = size};
    int code = !dst && size ? fail_null("dst") : route_check(slot, &get);
    if (code)
        return code;
    if (!slot->route)
        return slotcomm_lock(slot, place, mode, inherited)
                   ?: route(slot, &get, &(struct near){.output = dst});
    uint64_t answer = ANSWER_BUSY;
    if (size <= MAX_INLINE)
        code = try_and_read(slot, place, mode, &get, dst, &answer);
    if (inherited)
        *inherited = answer == ANSWER_INHERITED;
    if (answer > ANSWER_INHERITED) {
        bool repeats = code == SLOTCOMM_EUNKNOWN;
        if ((code && !repeats) ||
            (code = acquire(slot, place, mode, thread_number(), repeats, NULL, inherited)))
            return code;
        code = route_ask(slot, &get, NULL, dst);
    }
    return code ? unlock_after(slot, place, code) : 0;
}

int slotcomm_try_lock(slotcomm_slot *slot, size_t place, slotcomm_lock_mode mode, bool *taken,
                      bool *inherited) {
    if (!taken)
        return fail_null("taken");
    *taken = false;
    return acquire(slot, place, mode, thread_number(), false, taken, inherited);
}

int slotcomm_unlock(slotcomm_slot *slot, size_t place) {
    _Atomic size_t *hold = is_at_hand(slot, place) ? hold_first(slot, thread_seat, place) : NULL;
    if (hold && !lanes_first(slot->session) && give_back(word_of(slot, place), slot, thread_seat)) {
        atomic_store_explicit(hold, NO_HOLD, memory_order_relaxed);
        return 0;
    }
    return release(slot, place, thread_number());
}

int session_try_lock(slotcomm_slot *slot, size_t place, bool *taken) {
    return acquire(slot, place, SLOTCOMM_EXCLUSIVE, 0, false, taken, NULL);
}

int session_unlock(slotcomm_slot *slot, size_t place) {
    return release(slot, place, 0);
}
