/* Sessions: connections to this node's daemon. */
#ifndef SLOTCOMM_SESSION_H
#define SLOTCOMM_SESSION_H

#include <slotcomm/base.h>

typedef struct slotcomm_connect_options {
    size_t struct_size;
    /* Default: $SLOTCOMM_SOCKET, else the user's own default socket, else the system's. */
    const char *socket;
    /* As slotcomm_set_timeout. Default: no limit. */
    uint64_t timeout_ms;
} slotcomm_connect_options;

/* Initialiser, for example SLOTCOMM_CONNECT_OPTIONS(.timeout_ms = 500). */
#define SLOTCOMM_CONNECT_OPTIONS(...)                                                              \
    { .struct_size = sizeof(slotcomm_connect_options), __VA_ARGS__ }

SLOTCOMM_API int slotcomm_connect(const slotcomm_connect_options *options, slotcomm_session **out);

/* Flushes, leaves every group and frees every handle of the session. No other thread may be in a
 * call on it. NULL is ignored. */
SLOTCOMM_API void slotcomm_close(slotcomm_session *session);

/* Limits each later wait on the session; 0 removes the limit. A call that gives SLOTCOMM_ETIMEDOUT
 * cancels nothing, and making the same call again goes on with it. */
SLOTCOMM_API int slotcomm_set_timeout(slotcomm_session *session, uint64_t milliseconds);

#endif
