/* The only place where the library spins, yields or sleeps. Waiting drives all of the session's
 * pending work. */
#pragma once

#include "client/core/session.h"

/* A deadline is a time on the monotonic clock, or one of these. */
#define WAIT_LIMITED UINT64_C(0) /* by the session's time limit */
#define WAIT_FOREVER UINT64_MAX

#define LONGEST_LIMIT_MS (UINT64_C(1) << 42)

/* A daemon that is killed rings no bell, so sleepers look for it this often. */
#define PROBE_INTERVAL (40 * MILLISECOND)

enum posture {
    POSTURE_USUAL,
    POSTURE_IN_PLACE, /* nobody on this core is awaited */
    POSTURE_ASLEEP,   /* at once */
};

struct wait {
    slotcomm_session *session;
    /* Gives 1 when the wait is over, 0 to go on, or an error. */
    int (*check)(struct wait *wait);
    void *context;
    const char *what;  /* is awaited, for the sentence of a timeout */
    struct bell *bell; /* that announces a change, beside the session's own */
    uint64_t deadline;
    bool polls;           /* no bell announces the change, so sleeps are short */
    bool drowsy;          /* set for the last check before a sleep */
    enum posture posture; /* set by a check that knows where the others run */
};

int wait_until(struct wait *wait);

/* Does the session's pending work without waiting. */
void session_progress(slotcomm_session *session);
