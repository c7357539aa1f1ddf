#include "client/core/request.h"

#include "client/core/flush.h"
#include "client/core/wait.h"
#include <stdlib.h>
#include <utlist.h>

int request_create(slotcomm_session *session, slotcomm_request **out) {
    slotcomm_request *request = *out = malloc(sizeof *request);
    if (!request)
        return fail_no_memory();
    *request = (slotcomm_request){.session = session, .holds = 1};
    pthread_mutex_lock(&session->lock);
    DL_APPEND(session->requests, request);
    pthread_mutex_unlock(&session->lock);
    return 0;
}

int request_free(slotcomm_request *request) {
    slotcomm_session *session = request->session;
    pthread_mutex_lock(&session->lock);
    DL_DELETE(session->requests, request);
    pthread_mutex_unlock(&session->lock);
    int code = error_take(&request->error);
    free(request);
    return code;
}

void requests_free(slotcomm_session *session) {
    while (session->requests)
        (void)request_free(session->requests);
    failures_free(session);
}

struct choice {
    slotcomm_request **requests;
    size_t count, chosen;
};

static int choose_complete(struct wait *wait) {
    struct choice *choice = wait->context;
    for (choice->chosen = 0; choice->chosen < choice->count; choice->chosen++) {
        const slotcomm_request *request = choice->requests[choice->chosen];
        if (request && !atomic_load(&request->holds))
            return 1;
    }
    return 0;
}

static int collect(slotcomm_request **request) {
    int code = request_free(*request);
    *request = NULL;
    return code;
}

int request_finish(slotcomm_request *request, int code) {
    struct choice choice = {&request, 1, 0};
    struct kept_error first = {0};
    error_keep(&first, code);
    error_keep(&first, wait_until(&(struct wait){request->session, choose_complete, &choice,
                                                 "another node", .deadline = WAIT_FOREVER}));
    error_keep(&first, error_take(&request->error));
    return error_take(&first);
}

int slotcomm_test(slotcomm_request **request, bool *done) {
    if (!request || !done)
        return fail_null(done ? "request" : "done");
    *done = !*request;
    if (*done)
        return 0;
    slotcomm_session *session = (*request)->session;
    if (session->forked)
        return session_check(session);
    if (atomic_load(&(*request)->holds)) {
        session_probe_if_due(session);
        session_progress(session);
    }
    *done = !atomic_load(&(*request)->holds);
    return *done ? collect(request) : 0;
}

int slotcomm_wait_any(slotcomm_request **requests, size_t count, size_t *index) {
    if (!index || (count && !requests))
        return fail_null(index ? "requests" : "index");
    slotcomm_session *session = NULL;
    *index = count;
    for (size_t i = 0; i < count; i++) {
        if (session && requests[i] && requests[i]->session != session)
            return fail(SLOTCOMM_EINVAL,
                        "the requests belong to different sessions; wait for each session's apart");
        session = requests[i] ? requests[i]->session : session;
    }
    if (!session)
        return fail(SLOTCOMM_EINVAL,
                    "there is no request to wait for; pass at least one that is not NULL");
    if (session->forked)
        return session_check(session);
    struct choice choice = {requests, count, count};
    int code = wait_until(&(struct wait){session, choose_complete, &choice, .what = "a request"});
    if (code)
        return code;
    *index = choice.chosen;
    return collect(&requests[choice.chosen]);
}

int slotcomm_wait(slotcomm_request **request) {
    size_t index;
    if (!request)
        return fail_null("request");
    return *request ? slotcomm_wait_any(request, 1, &index) : 0;
}
