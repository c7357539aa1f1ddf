#include "client/core/wait.h"

#include "client/core/call.h"
#include "client/core/lane.h"
#include "client/core/note.h"
#include "proto/idle.h"
#include <linux/futex.h>
#include <sys/syscall.h>

static THREAD_LOCAL struct idle idle;

/* Whoever holds the lock, this thread further out perhaps, is doing the same work. */
static NOINLINE void drive_parties(slotcomm_session *session, bool drowsy) {
    if (pthread_mutex_trylock(&session->party_lock))
        return;
    for (struct party *party = session->parties; party; party = party->next)
        if (atomic_load(&party->restless))
            party->progress(party, drowsy);
    pthread_mutex_unlock(&session->party_lock);
}

ALWAYS_INLINE void drive(slotcomm_session *session, bool drowsy) {
    /* Relaxed: the socket's lock and the kernel order the bytes. */
    if (atomic_load_explicit(&session->page->replies, memory_order_relaxed) !=
        atomic_load_explicit(&session->replies_seen, memory_order_relaxed))
        calls_receive(session);
    for (struct lane *lane = lanes_first(session); lane; lane = lane->next)
        lane_reap(lane);
    if (atomic_load_explicit(&session->restless_parties, memory_order_relaxed))
        drive_parties(session, drowsy);
}

void session_progress(slotcomm_session *session) {
    drive(session, true);
}

ALWAYS_INLINE int look(struct wait *wait) {
    /* Read first, so that what arrived before the daemon went still counts. */
    bool lost = atomic_load(&wait->session->lost);
    drive(wait->session, wait->drowsy);
    return wait->check(wait) ?: unlikely(lost) ? session_check(wait->session) : 0;
}

static struct futex_waitv arm(struct bell *bell) {
    return (struct futex_waitv){
        .val = bell_arm(bell), .uaddr = (uintptr_t)&bell->word, .flags = FUTEX_32};
}

static unsigned arm_all(const struct wait *wait, struct futex_waitv bells[FUTEX_WAITV_MAX]) {
    slotcomm_session *session = wait->session;
    unsigned count = 0;
    bells[count++] = arm(&session->page->bell);
    if (wait->bell)
        bells[count++] = arm(wait->bell);
    pthread_mutex_lock(&session->lock);
    for (const struct party *party = session->parties; party && count < FUTEX_WAITV_MAX;
         party = party->next)
        if (atomic_load(&party->restless) && party->bell != wait->bell)
            bells[count++] = arm(party->bell);
    pthread_mutex_unlock(&session->lock);
    return count;
}

/* Sleeps until a bell rings, and gives 0; or until the wait is over, and gives its outcome. */
static int sleep_noted(struct wait *wait, uint64_t *deadline, struct wait_note **note) {
    uint64_t start = now_ns(), limit = atomic_load(&wait->session->time_limit);
    if (*deadline == WAIT_LIMITED)
        *deadline = limit ? start + limit : WAIT_FOREVER;
    for (uint64_t now = start, interval = BELL_SETTLE;;
         interval = wait->polls ? BELL_SETTLE : PROBE_INTERVAL) {
        struct futex_waitv bells[FUTEX_WAITV_MAX];
        unsigned count = arm_all(wait, bells);
        wait->drowsy = true;
        int outcome = look(wait);
        wait->drowsy = false;
        if (outcome)
            return outcome;
        if (now >= *deadline)
            return fail(SLOTCOMM_ETIMEDOUT,
                        "the time limit passed while waiting for %s; nothing was cancelled, so "
                        "call again or raise the limit",
                        wait->what);
        if (!*note && now != start) /* so that a short sleep costs no more */
            *note = note_post(wait, start);
        uint64_t until = MIN(now + interval, *deadline);
        struct timespec timeout = {(time_t)(until / SECOND), (long)(until % SECOND)};
        bool rung = syscall(SYS_futex_waitv, bells, count, 0, &timeout, CLOCK_MONOTONIC) >= 0 ||
                    errno == EAGAIN ||
                    errno == EFAULT; /* another thread has left a group meanwhile */
        if (!rung && errno != ETIMEDOUT && errno != EINTR)
            return fail_system("sleep with futex_waitv, which needs Linux 5.16");
        now = now_ns();
        session_probe_if_due(wait->session);
        if (rung) {
            idle_slept(&idle, now - start);
            return 0;
        }
    }
}

static NOINLINE int sleep_until_rung(struct wait *wait, uint64_t *deadline) {
    struct wait_note *note = NULL;
    int outcome = sleep_noted(wait, deadline, &note);
    note_withdraw(note);
    return outcome;
}

int wait_until(struct wait *wait) {
    uint64_t deadline = wait->deadline;
    int outcome;
    idle_reset(&idle);
    while (!(outcome = look(wait))) {
        if (wait->posture == POSTURE_USUAL
                ? idle_pause(&idle)
                : wait->posture == POSTURE_IN_PLACE && idle_pause_in_place(&idle))
            continue;
        if ((outcome = sleep_until_rung(wait, &deadline)))
            break;
        idle_reset(&idle);
    }
    return MIN(outcome, 0);
}
