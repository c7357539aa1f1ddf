/* A lock is one word of shared memory. It is 0 while the lock is free, and names the holder while
 * that is a single thread of the slot's node, which takes and frees it by compare-and-swap. In all
 * other states it is managed: the daemon keeps the holders and the queue, and must be asked. */
#pragma once

#include "proto/range.h"
#include <slotcomm/lock.h>

enum lock_flag {
    LOCK_SHARED = SLOTCOMM_SHARED,
    LOCK_EXCLUSIVE = SLOTCOMM_EXCLUSIVE,
    LOCK_MANAGED = 4,
    LOCK_ORPHANED = 8, /* its holder died, and nobody has been told */
};

enum { LOCK_THREAD_SHIFT = 16, LOCK_SESSION_SHIFT = 32 };

static inline uint64_t lock_word(uint64_t session, unsigned thread, unsigned mode) {
    return (uint64_t)session_mark(session) << LOCK_SESSION_SHIFT | thread << LOCK_THREAD_SHIFT |
           mode;
}

enum lock_wish {
    LOCK_TRY,
    LOCK_QUEUE,    /* "busy" means queued: ask again after a nudge */
    LOCK_WITHDRAW, /* from the queue */
    LOCK_RELEASE,  /* with LOCK_ORPHANED for a mode, as if the holder had died */
};
