/* The layout of memory that a client and its daemon both map. The daemon believes none of it. */
#pragma once

#include "proto/assist.h"
#include "proto/bell.h"
#include "proto/fate.h"
#include "proto/limits.h"
#include "proto/range.h"
#include "proto/token.h"

/* A share of a slot's counts. All but the common one have a single writer, which spares it the
 * locked instruction. Counts stay when the owner changes. */
struct tally {
    _Alignas(CACHE_LINE) _Atomic uint64_t sent;
    _Atomic uint64_t received;
    _Atomic uint64_t owner; /* a session id, or 0 */
};

enum { TALLY_COMMON, TALLY_DAEMON, TALLY_FIRST_OWNED, TALLY_COUNT = 7 };

struct slot_header {
    struct bell bell;              /* rung after every change to the slot */
    _Atomic uint32_t lost_writers; /* how many have died */
    struct identity lost_writer;   /* the latest of them; session is 0 for a whole node */
    _Atomic uint32_t watched;      /* whoever wakes the bell must tell the daemon too */
    _Atomic uint32_t vigils_ended; /* counts the changes that the daemon has passed on */
    _Alignas(CACHE_LINE) _Atomic uint64_t lock;
    struct ranges ranges;
    struct tally tallies[TALLY_COUNT];
};
_Static_assert(sizeof(struct slot_header) == 640, "shared between processes");

struct counts {
    uint64_t sent, received;
};

/* Release: whoever sees the count also sees the bytes. */
static inline void tally_add(_Atomic uint64_t *count, uint64_t more) {
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + more,
                          memory_order_release);
}

/* Acquire, to pair with tally_add. */
static inline struct counts slot_header_counts(const struct slot_header *header) {
    struct counts counts = {0};
    for (size_t i = 0; i < TALLY_COUNT; i++) {
        counts.sent += atomic_load_explicit(&header->tallies[i].sent, memory_order_acquire);
        counts.received += atomic_load_explicit(&header->tallies[i].received, memory_order_acquire);
    }
    return counts;
}

enum { LISTEN_NEWS = 1, LISTEN_PROGRESS = 2 }; /* endings and nudges; any ring of the bell */

/* Why a thread sleeps. */
struct wait_note {
    _Atomic uint64_t since; /* on the monotonic clock; 0 unless the rest is filled in */
    _Atomic bool taken;
    uint32_t seat; /* the handle of a group's inbox, or 0 */
    uint32_t awaited_count;
    uint16_t awaited[16]; /* the first of those ranks */
    char call[76];
};

enum { WAIT_NOTES = 16 };

/* Sparse: only the fates of handles in use take memory. */
struct session_page {
    struct bell bell;           /* rung after every change that the daemon makes for the session */
    _Atomic uint32_t replies;   /* changes whenever there is more to read on the socket */
    _Atomic uint32_t endings;   /* changes after a handle's or a fellow rank's fate has */
    _Atomic uint32_t nudges;    /* changes when a lock is granted or a watched slot has changed */
    _Atomic uint32_t listening; /* what makes the event descriptor readable, once */
    _Atomic uint64_t absent_since; /* when the client found no daemon running, or 0 */
    _Alignas(CACHE_LINE) struct wait_note notes[WAIT_NOTES];
    _Alignas(CACHE_LINE) _Atomic uint8_t fates[MAX_HANDLES]; /* handle 0 is the session itself */
    struct assist_desk desk; /* only if the file is large enough: stored pages may end before it */
};

/* The size of the smallest page that a daemon may take over. */
enum { SESSION_PAGE_LEAST = 4196416 };
_Static_assert(offsetof(struct session_page, fates) + MAX_HANDLES == SESSION_PAGE_LEAST, "stored");

enum { LANE_CAPACITY = 256 << 10, LANE_MAX_RECORD = MAX_INLINE + 2 * CACHE_LINE };

/* A ring of ops from one thread to one other node. The daemon answers in place: it writes results
 * and the fates of failed ops into their records, and then advances `completed` past them. */
struct lane_page {
    _Alignas(CACHE_LINE) _Atomic uint32_t unwatched; /* the producer must send a kick */
    _Alignas(CACHE_LINE) _Atomic uint64_t completed;
    _Atomic uint64_t failed_until; /* the end of the latest failed record */
    /* A crash has cost a run of followed ops a part, so its rest fails. Only the daemon uses it,
     * relaxed, and it lies here to outlast a restart. */
    _Atomic uint8_t cut_short; /* no bool, since the client can store any byte here */
    _Alignas(CACHE_LINE) uint8_t ring[LANE_CAPACITY + LANE_MAX_RECORD];
};

struct member {
    struct identity who;
    struct token inbox;
    _Atomic uint32_t fate;
    uint64_t progress; /* the first word of its inbox when it went; set before the fate */
};
_Static_assert(sizeof(struct member) == 80, "shared between processes");

/* A group as its node knows it. Ranks are stored plus 1, so that 0 means none. */
struct roster {
    _Atomic uint32_t first_death;
    _Atomic uint32_t hindmost; /* of those who are gone, the one with the least progress */
    struct member members[];
};

static inline size_t roster_size(size_t ranks) {
    return sizeof(struct roster) + ranks * sizeof(struct member);
}
