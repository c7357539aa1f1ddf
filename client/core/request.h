/* A piece of work with a completion and an error of its own. It is complete when nobody holds it.
 */
#pragma once

#include "client/core/session.h"

struct slotcomm_request {
    slotcomm_session *session;
    _Atomic size_t holds;
    struct kept_error error;
    slotcomm_request *prev, *next;
};

/* The creator has the first hold. */
int request_create(slotcomm_session *session, slotcomm_request **out);
/* Gives the outcome of a complete request. */
int request_free(slotcomm_request *request);
void requests_free(slotcomm_session *session);

static inline void request_hold(slotcomm_request *request) {
    atomic_fetch_add(&request->holds, 1);
}

/* Sequentially consistent, so that whoever sees no hold sees the results and the error. The request
 * may be freed at once. */
static inline void request_let_go(slotcomm_request *request) {
    atomic_fetch_sub(&request->holds, 1);
}

/* For a request on the caller's stack, which starts with no hold. It cannot time out, since its
 * work would go on using the stack. */
int request_finish(slotcomm_request *request, int code);
