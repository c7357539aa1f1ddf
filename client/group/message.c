/* Messages are steps in the user's own context. */
#include "client/core/counts.h"
#include "client/group/step.h"
#include <stdlib.h>

static int prepare_send(slotcomm_group *group, int to, uint64_t tag, const void *data, size_t size,
                        struct step *step) {
    int code = group_check(group) ?: group_check_rank(group, "destination", to);
    if (unlikely(!code && (tag == SLOTCOMM_ANY_TAG || (size && !data))))
        code = fail(SLOTCOMM_EINVAL, "a message needs %s",
                    data ? "a tag other than SLOTCOMM_ANY_TAG" : "data that is not NULL");
    step_init(step, CONTEXT_MESSAGE, to, tag, (void *)data, size);
    return code;
}

static int prepare_receive(slotcomm_group *group, int from, uint64_t tag, void *data,
                           size_t capacity, struct step *step) {
    int code = group_check(group)
                   ?: from == SLOTCOMM_ANY_SOURCE ? 0
                                                  : group_check_rank(group, "source", from);
    if (unlikely(!code && capacity && !data))
        code = fail(SLOTCOMM_EINVAL, "the buffer to receive into is NULL; pass a valid pointer");
    step_init(step, CONTEXT_MESSAGE, from, tag, data, capacity);
    step->any_tag = tag == SLOTCOMM_ANY_TAG;
    return code;
}

static void report(const struct step *step, slotcomm_status *status) {
    if (status)
        *status = (slotcomm_status){step->rank, step->tag, step->length};
}

/* Either step may be NULL. */
struct step_pair {
    slotcomm_group *group;
    struct step *give, *take;
};

ALWAYS_INLINE bool both_done(const struct step_pair *pair) {
    return (!pair->give || pair->give->done) && (!pair->take || pair->take->done) &&
           !pair->group->answers_owed;
}

static int check_pair(struct wait *wait) {
    const struct step_pair *pair = wait->context;
    pthread_mutex_lock(&pair->group->lock);
    steps_progress(pair->group, wait->drowsy);
    /* With a failed half, the other's partner may never come. */
    bool done = both_done(pair) || unlikely(pair->give && pair->give->error.code &&
                                            step_withdraw(pair->group, pair->take));
    pthread_mutex_unlock(&pair->group->lock);
    return done;
}

static int wait_for_pair(struct step_pair *pair, uint64_t deadline) {
    slotcomm_group *group = pair->group;
    const char *what =
        !pair->take ? "a message to be received (it will still be delivered, so do not repeat it)"
                    : "a message";
    return wait_until(&(struct wait){group->session, check_pair, pair, what, group->party.bell,
                                     .deadline = deadline});
}

/* The steps lie on the caller's stack, so they must be over before it returns. */
static NOINLINE int wind_up(struct step_pair *pair, int code) {
    slotcomm_group *group = pair->group;
    struct kept_error cause = {0};
    error_keep(&cause, code);
    pthread_mutex_lock(&group->lock);
    if (code != SLOTCOMM_ETIMEDOUT)
        steps_abandon(group, code);
    bool cut_short = code != SLOTCOMM_ETIMEDOUT || (pair->take && step_withdraw(group, pair->take));
    if (pair->give && !pair->give->done && pair->give->keeps_bytes &&
        step_detach(group, pair->give) == 0) {
        pair->give->done = true;
        cut_short |= !pair->take;
    }
    pthread_mutex_unlock(&group->lock);
    code = wait_for_pair(pair, WAIT_FOREVER);
    if (cut_short)
        return error_take(&cause);
    free(cause.sentence);
    return code;
}

ALWAYS_INLINE int run_pair(struct step_pair pair, slotcomm_status *status) {
    slotcomm_group *group = pair.group;
    pthread_mutex_lock(&group->lock);
    if (pair.give) {
        pair.give->keeps_bytes =
            atomic_load_explicit(&group->session->time_limit, memory_order_relaxed);
        step_give(group, pair.give);
    }
    if (pair.take)
        step_take(group, pair.take);
    bool done = both_done(&pair);
    pthread_mutex_unlock(&group->lock);
    int code = done ? 0 : wait_for_pair(&pair, WAIT_LIMITED);
    if (unlikely(code))
        code = wind_up(&pair, code);
    if (pair.take)
        report(pair.take, status);
    if (pair.take && unlikely(pair.take->error.code))
        code = error_take(&pair.take->error);
    if (pair.give && unlikely(pair.give->error.code))
        code = error_take(&pair.give->error);
    return code;
}

int slotcomm_send(slotcomm_group *group, int to, uint64_t tag, const void *data, size_t size) {
    struct step give;
    return prepare_send(group, to, tag, data, size, &give)
               ?: run_pair((struct step_pair){group, &give, NULL}, NULL);
}

int slotcomm_receive(slotcomm_group *group, int from, uint64_t tag, void *data, size_t capacity,
                     slotcomm_status *status) {
    struct step take;
    return prepare_receive(group, from, tag, data, capacity, &take)
               ?: run_pair((struct step_pair){group, NULL, &take}, status);
}

int slotcomm_send_receive(slotcomm_group *group, uint64_t tag, int to, const void *send,
                          size_t size, int from, void *receive, size_t capacity,
                          slotcomm_status *status) {
    struct step give, take;
    return prepare_send(group, to, tag, send, size, &give) ?: prepare_receive(group, from, tag, receive, capacity, &take)
           ?: run_pair((struct step_pair){group, &give, &take}, status);
}

static int check_probe(struct wait *wait) {
    const struct step_pair *pair = wait->context;
    pthread_mutex_lock(&pair->group->lock);
    /* Asked first, so that what came before a rank's end is found. */
    int code = step_check(pair->group, pair->take);
    struct kept_error cause = {0};
    error_keep(&cause, code);
    steps_progress(pair->group, true);
    bool found = step_probe(pair->group, pair->take);
    pthread_mutex_unlock(&pair->group->lock);
    code = error_take(&cause);
    return found ? 1 : code;
}

int slotcomm_probe(slotcomm_group *group, int from, uint64_t tag, bool *found,
                   slotcomm_status *status) {
    struct step take;
    int code = prepare_receive(group, from, tag, NULL, 0, &take);
    if (code)
        return code;
    struct wait wait = {group->session, check_probe, &(struct step_pair){group, NULL, &take},
                        "a message", .bell = group->party.bell};
    if (found) {
        session_probe_if_due(group->session);
        session_progress(group->session);
        code = check_probe(&wait) ?: session_check(group->session);
        *found = code == 1;
    } else {
        code = wait_until(&wait) ?: 1;
    }
    if (code == 1)
        report(&take, status);
    return MIN(code, 0);
}

struct pending {
    struct step step;
    slotcomm_request *request;
    slotcomm_status *status;
};

static void on_finished(slotcomm_group *group, struct step *step) {
    struct pending *pending = CONTAINER_OF(step, struct pending, step);
    report(step, pending->status);
    pending->request->error = step->error;
    request_let_go(pending->request);
    free(pending);
    session_ring(group->session); /* another thread may sleep on the request */
}

static int start(slotcomm_group *group, const struct step *step,
                 void (*begin)(slotcomm_group *, struct step *), slotcomm_status *status,
                 slotcomm_request **out) {
    if (!out)
        return fail(SLOTCOMM_EINVAL, "the place for the request is NULL; pass a valid pointer");
    struct pending *pending = malloc(sizeof *pending);
    int code = pending ? request_create(group->session, out) : fail_no_memory();
    if (code) {
        free(pending);
        return code;
    }
    *pending = (struct pending){*step, *out, status};
    pending->step.finished = on_finished;
    pthread_mutex_lock(&group->lock);
    begin(group, &pending->step);
    pthread_mutex_unlock(&group->lock);
    session_ring(group->session); /* a sleeper must start to watch this group */
    return 0;
}

int slotcomm_start_send(slotcomm_group *group, int to, uint64_t tag, const void *data, size_t size,
                        slotcomm_request **out) {
    struct step give;
    return prepare_send(group, to, tag, data, size, &give)
               ?: start(group, &give, step_give, NULL, out);
}

int slotcomm_start_receive(slotcomm_group *group, int from, uint64_t tag, void *data,
                           size_t capacity, slotcomm_status *status, slotcomm_request **out) {
    struct step take;
    return prepare_receive(group, from, tag, data, capacity, &take)
               ?: start(group, &take, step_take, status, out);
}
