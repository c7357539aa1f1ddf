/* A connection to the daemon, and all that hangs on it.
 *
 * Locks nest in this order: the party lock, a group's, a lane's producer lock, a lane's reaper
 * lock, the session's, the socket's. The last three are never held during a wait. */
#pragma once

#include "proto/error.h"
#include "proto/frame.h"
#include "proto/shared.h"
#include <pthread.h>
#include <slotcomm.h>

/* A group, as far as the core must know it. */
struct party {
    struct party *prev, *next;
    uint64_t serial;
    const struct roster *roster;
    size_t size;
    struct bell *bell;     /* of its inbox */
    _Atomic bool restless; /* it has work that no call of its own is waiting for */
    void (*progress)(struct party *party, bool drowsy);
    void (*leave)(struct party *party);
    /* Fills in the note of a thread that sleeps on `bell`, if that is one of the group's. */
    void (*explain)(struct party *party, const struct bell *bell, struct wait_note *note);
};

/* Whether to offer the daemon a share of large copies. Whoever has set `busy` owns the rest. */
struct assistance {
    bool has_desk;
    _Atomic bool busy;
    bool disappointed;      /* the latest share took longer than it saved */
    uint64_t last_job;      /* when it began */
    uint64_t earned, price; /* of a kick, in bytes */
    uint64_t unanswered;    /* 1 more than `watched_until` was at the latest kick */
};

struct slotcomm_session {
    struct session_page *page;
    _Atomic(struct lane *) lanes; /* only ever grows, at the front */
    _Atomic bool troubled;        /* it has failures to report, or is a forked copy */
    _Atomic bool lost;            /* the daemon is gone */
    bool forked;
    _Atomic uint64_t time_limit; /* nanoseconds, or 0 */
    _Atomic uint32_t replies_seen;
    _Atomic uint64_t probed_at;
    struct identity who;
    struct assistance assistance;

    pthread_mutex_t lock;
    struct buffer slots;        /* slotcomm_slot *, by handle number */
    struct buffer free_numbers; /* uint32_t */
    struct mapping *mappings, *idle_mappings;
    size_t idle_mapping_count;
    slotcomm_slot *wrapped;
    void *owned_by_address; /* a tsearch tree */
    struct failure *failures;
    slotcomm_request *requests;
    struct belonging *belongings;
    struct mirror *mirror;
    _Atomic(struct events *) events;
    _Atomic uint64_t last_serial;

    pthread_mutex_t party_lock; /* changing the list takes both it and `lock` */
    struct party *parties;
    _Atomic size_t restless_parties;

    int socket;
    int page_fd; /* -1 unless the session outlasts a restart */
    pthread_mutex_t send_lock, receive_lock;
    struct buffer in, descriptors;
    struct call *calls;

    slotcomm_session *prev, *next; /* of the process */
};

/* Gives 0 if the session can take a call that needs the daemon. */
int session_check(slotcomm_session *session);

/* Asks the kernel whether the daemon is still there; the second does so only now and then. */
void session_probe(slotcomm_session *session);
void session_probe_if_due(slotcomm_session *session);

/* Copies a caller's options over the defaults in `known`, whichever struct is larger. */
int options_read(void *known, size_t known_size, const void *given);

#define fail_null(name)                                                                            \
    fail(SLOTCOMM_EINVAL, "%s: %s is NULL; pass a valid pointer", __func__, name)

/* An environment variable, or NULL if it is unset or empty. */
const char *environment(const char *name);
