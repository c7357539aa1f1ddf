#include "client/core/assist.h"

#include "client/core/wait.h"
#include <sched.h>

/* Waking the daemon takes as long as copying some MiB. So only large jobs and those in quick
 * succession earn a kick, and the price doubles each time that none of them gains by it. */
#define FIRST_PRICE (4 * MIB)
#define LAST_PRICE (1024 * MIB)
#define QUICK_SUCCESSION (500 * MICROSECOND)

#define LARGEST_JOB ((size_t)ASSIST_MOST_UNITS * ASSIST_UNIT)
enum { LARGEST_PORTION = (4 << 20) / ASSIST_UNIT };

/* A daemon that is stopped gets no second kick, so its socket never fills. */
static void kick(slotcomm_session *session) {
    struct assistance *assistance = &session->assistance;
    uint64_t answer = atomic_load(&session->page->desk.watched_until) + 1;
    if (answer == assistance->unanswered)
        return;
    assistance->unanswered = answer;
    call_and_forget(session, &(struct message){.type = MESSAGE_KICK, .flag = true});
}

/* Sequentially consistent, which hands the session's `assistance` from thread to thread. */
static bool take_desk(slotcomm_session *session) {
    return session->assistance.has_desk && !atomic_exchange(&session->assistance.busy, true);
}

static void leave_desk(slotcomm_session *session) {
    atomic_store_explicit(&session->assistance.busy, false, memory_order_release);
}

bool assist_is_at_hand(const slotcomm_session *session, uint64_t now) {
    return session->assistance.has_desk && now < atomic_load(&session->page->desk.watched_until);
}

static bool is_worth_offering(slotcomm_session *session, size_t size, uint64_t now) {
    struct assistance *assistance = &session->assistance;
    bool follows = now - assistance->last_job < QUICK_SUCCESSION;
    assistance->last_job = now;
    if (atomic_load(&session->page->desk.insists)) {
        assistance->disappointed = false;
        assistance->price = 0;
    }
    if (!assistance->disappointed && assist_is_at_hand(session, now))
        return true;
    assistance->earned += follows || size >= FIRST_PRICE ? size : 0;
    if (assistance->earned < MAX(assistance->price, FIRST_PRICE))
        return false;
    assistance->price = MIN(2 * MAX(assistance->price, FIRST_PRICE), LAST_PRICE);
    assistance->earned = 0;
    assistance->disappointed = false;
    kick(session);
    return true;
}

static int has_let_go(struct wait *wait) {
    union assist_claims claims = assist_read(&wait->session->page->desk);
    if (!claims.taken || claims.abandoned)
        return 1;
    if (wait->drowsy) /* if the daemon has died, this has its next run say so */
        kick(wait->session);
    return 0;
}

static void finish_for_daemon(const struct assist_desk *desk, const struct assist_job *job,
                              union assist_claims claims, uint8_t *target, const uint8_t *source) {
    size_t start = (size_t)claims.back * ASSIST_UNIT, done = atomic_load(&desk->done),
           size = assist_size(job, claims.back, claims.taken);
    if (done >= ASSIST_JOURNALED) {
        done -= ASSIST_JOURNALED;
        size_t block = MIN(size - done, sizeof desk->journal);
        memcpy(target + start + done, desk->journal, block);
        done += block;
    }
    target += start + done;
    assist_compute(job, target, target, source + start + done, size - done);
}

static void share(slotcomm_session *session, const struct assist_job *job, uint8_t *target,
                  const uint8_t *source, uint64_t began) {
    struct assist_desk *desk = &session->page->desk;
    uint16_t units = (uint16_t)howmany(job->length, ASSIST_UNIT);
    union assist_claims claims = {.back = units}, next;
    uint16_t first = 0, portion = claims.front = assist_portion(claims, LARGEST_PORTION);
    desk->job = *job;
    /* Release is enough to publish the job, and lets the first portion start at once. */
    atomic_store_explicit(&desk->claims, claims.word, memory_order_release);
    while (portion) {
        size_t start = (size_t)first * ASSIST_UNIT;
        assist_compute(job, target + start, target + start, source + start,
                       assist_size(job, first, portion));
        do {
            next = claims;
            next.front += portion = assist_portion(claims, LARGEST_PORTION);
        } while (portion &&
                 !atomic_compare_exchange_strong(&desk->claims, &claims.word, next.word));
        first = claims.front;
        claims = next;
    }
    if (claims.back == units)
        return;
    uint64_t own_end = now_ns();
    /* It fails only if the daemon is gone, and then the portion is abandoned too. */
    (void)wait_until(&(struct wait){session, has_let_go, .what = "the daemon's share of a copy",
                                    .deadline = WAIT_FOREVER, .polls = true});
    if ((claims = assist_read(desk)).taken)
        finish_for_daemon(desk, job, claims, target, source);
    uint64_t saved = (own_end - began) * (units - claims.front) / claims.front;
    if (!(session->assistance.disappointed = now_ns() - own_end > saved))
        session->assistance.price = 0;
}

static bool overlap(const slotcomm_slot *a, uint64_t a_offset, const slotcomm_slot *b,
                    uint64_t b_offset, uint64_t length) {
    return a->id == b->id && a_offset < b_offset + length && b_offset < a_offset + length;
}

bool assist_apply(slotcomm_slot *slot, struct op op, slotcomm_slot *near, const void *memory) {
    slotcomm_session *session = slot->session;
    if (!near || !near->number) {
        pthread_mutex_lock(&session->lock);
        near = slot_around(session, memory, op.length);
        pthread_mutex_unlock(&session->lock);
    }
    uint64_t near_offset = near ? (uintptr_t)memory - (uintptr_t)near->data : 0;
    if (!near || !slot->number || !range_fits(near_offset, op.length, near->size) ||
        overlap(slot, op.offset, near, near_offset, op.length) || !take_desk(session))
        return false;
    /* Relaxed: it is only a hint. */
    atomic_store_explicit(&session->page->desk.client_core, sched_getcpu(), memory_order_relaxed);
    uint64_t now = now_ns();
    bool writes = op_writes(&op), offers = is_worth_offering(session, op.length, now);
    const slotcomm_slot *target = writes ? slot : near, *source = writes ? near : slot;
    for (uint64_t done = 0; offers && done < op.length; done += LARGEST_JOB) {
        struct assist_job job = {target->number,
                                 source->number,
                                 (writes ? op.offset : near_offset) + done,
                                 (writes ? near_offset : op.offset) + done,
                                 MIN(op.length - done, LARGEST_JOB),
                                 op.type,
                                 op.operation};
        share(session, &job, target->data + job.target_offset, source->data + job.source_offset,
              done ? now_ns() : now);
    }
    leave_desk(session);
    return offers;
}
