#include "client/core/flush.h"

#include "client/core/lane.h"
#include "client/core/request.h"
#include "client/core/wait.h"
#include <stdlib.h>
#include <utlist.h>

/* Stands for all failed transfers between two handles since the last report. */
struct failure {
    struct failure *prev, *next;
    const slotcomm_slot *far, *near;
    struct kept_error error;
};

void fail_later(slotcomm_request *request, slotcomm_slot *far, slotcomm_slot *near, int code) {
    slotcomm_session *session = far->session;
    pthread_mutex_lock(&session->lock);
    struct failure *failure = session->failures;
    while (failure && (failure->far != far || failure->near != near))
        failure = failure->next;
    if (request) {
        error_keep(&request->error, code);
    } else if (!failure && (failure = calloc(1, sizeof *failure))) {
        *failure = (struct failure){.far = far, .near = near};
        error_keep(&failure->error, code);
        DL_APPEND(session->failures, failure);
    } else if (!failure) {
        atomic_store(&session->lost, true); /* no memory to record it: fail everything instead */
    }
    if (!request) {
        atomic_fetch_add(&far->failures, 1);
        atomic_store(&session->troubled, true);
    }
    pthread_mutex_unlock(&session->lock);
}

/* Reports the first failure that involves the slot, or any if that is NULL, and forgets them all.
 */
static NOINLINE int take_failures(slotcomm_session *session, const slotcomm_slot *slot) {
    if (session->forked)
        return session_check(session);
    struct failure *failure, *next;
    struct kept_error first = {0};
    pthread_mutex_lock(&session->lock);
    int code = session->failures ? 0 : session_check(session);
    DL_FOREACH_SAFE (session->failures, failure, next) {
        if (slot && failure->far != slot && failure->near != slot)
            continue;
        error_keep(&first, error_take(&failure->error));
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a lone element has no next
        DL_DELETE(session->failures, failure);
        free(failure);
    }
    atomic_store(&session->troubled, session->failures != NULL);
    pthread_mutex_unlock(&session->lock);
    return code ?: error_take(&first);
}

void failures_free(slotcomm_session *session) {
    (void)take_failures(session, NULL);
}

ALWAYS_INLINE int finish(slotcomm_session *session, const slotcomm_slot *slot) {
    /* Copies within the node are plain stores, which no later load may overtake. */
    atomic_thread_fence(memory_order_seq_cst);
    return unlikely(atomic_load_explicit(&session->troubled, memory_order_relaxed))
               ? take_failures(session, slot)
               : 0;
}

/* Relaxed: a flush covers only transfers that the caller knows to have been made. */
static uint64_t mark_of(const struct lane *lane, enum flush_scope scope) {
    return atomic_load_explicit(scope == FLUSH_ALL ? &lane->flush_mark : &lane->source_mark,
                                memory_order_relaxed);
}

NOINLINE int flush_wait_for_all(slotcomm_session *session, enum flush_scope scope,
                                uint64_t deadline) {
    int code = 0;
    for (struct lane *lane = lanes_first(session); lane && !code; lane = lane->next)
        code = lane_wait(lane, mark_of(lane, scope), deadline);
    return code;
}

int slotcomm_flush(slotcomm_session *session) {
    if (unlikely(!session))
        return session_check(session);
    int code = lanes_first(session) ? flush_wait_for_all(session, FLUSH_ALL, WAIT_LIMITED) : 0;
    return code ?: finish(session, NULL);
}

static NOINLINE int wait_for_uses(slotcomm_slot *slot, enum flush_scope scope, uint64_t deadline) {
    int code = 0;
    for (struct use *use = slot->uses; use < slot->uses + THREAD_SEATS && !code; use++) {
        struct lane *lane = atomic_load(&use->lane);
        /* The mark also bounds a position that its thread is just moving to another lane. */
        if (lane)
            code =
                lane_wait(lane, MIN(atomic_load(&use->position), mark_of(lane, scope)), deadline);
    }
    return code || !atomic_load(&slot->scattered)
               ? code
               : flush_wait_for_all(slot->session, scope, deadline);
}

int flush_wait(slotcomm_slot *slot, enum flush_scope scope, uint64_t deadline) {
    return lanes_first(slot->session) ? wait_for_uses(slot, scope, deadline) : 0;
}

int flush_report(slotcomm_slot *slot) {
    return finish(slot->session, slot);
}

int flush_handle(slotcomm_slot *slot, enum flush_scope scope, uint64_t deadline) {
    return flush_wait(slot, scope, deadline) ?: finish(slot->session, slot);
}

int slotcomm_flush_slot(slotcomm_slot *slot) {
    return slot ? flush_handle(slot, FLUSH_ALL, WAIT_LIMITED) : fail_null("slot");
}

int slotcomm_flush_local(slotcomm_session *session, slotcomm_slot *slot) {
    if (slot)
        return flush_handle(slot, FLUSH_SOURCES, WAIT_LIMITED);
    if (!session)
        return session_check(session);
    return flush_wait_for_all(session, FLUSH_SOURCES, WAIT_LIMITED) ?: finish(session, NULL);
}
