/* Range locks, which make accumulates atomic against each other. A slot's bytes are dealt out in
 * stripes to a few words, each of which names its holder, so that a dead one's can be freed. They
 * are only ever tried, all at once, so no order is needed among them. */
#pragma once

#include "proto/basics.h"

enum { RANGE_STRIPE = 64 << 10, RANGE_COUNT = 16 };
#define RANGE_DAEMON UINT32_MAX /* a client holds under session_mark of its id */

struct ranges {
    _Atomic uint32_t wanted; /* by the daemon, which cannot wait, so clients let it go first */
    _Atomic uint32_t holders[RANGE_COUNT];
};

/* Tells a session from all others of its node. */
static inline uint32_t session_mark(uint64_t session) {
    return (uint32_t)session;
}

/* The set of locks, a bit each, for at least one byte. */
static inline uint32_t ranges_covering(uint64_t offset, uint64_t length) {
    uint64_t first = offset / RANGE_STRIPE, last = (offset + length - 1) / RANGE_STRIPE;
    uint32_t run = ((UINT32_C(1) << MIN(last - first + 1, RANGE_COUNT)) - 1) << first % RANGE_COUNT;
    return (run | run >> RANGE_COUNT) & ((1U << RANGE_COUNT) - 1);
}

/* Release: the next holder sees the updates. */
static inline void ranges_give_back(struct ranges *ranges, uint32_t set) {
    for (; set; set &= set - 1)
        atomic_store_explicit(&ranges->holders[__builtin_ctz(set)], 0, memory_order_release);
}

/* Takes all or none. Sequentially consistent, which pairs with ranges_give_back. */
static inline bool ranges_try(struct ranges *ranges, uint32_t set, uint32_t holder) {
    for (uint32_t rest = set; rest; rest &= rest - 1) {
        _Atomic uint32_t *word = &ranges->holders[__builtin_ctz(rest)];
        uint32_t nobody = 0;
        if (atomic_load(word) || !atomic_compare_exchange_strong(word, &nobody, holder)) {
            ranges_give_back(ranges, set & ~rest);
            return false;
        }
    }
    return true;
}

static inline void ranges_take_from(struct ranges *ranges, uint32_t dead) {
    for (size_t i = 0; i < RANGE_COUNT; i++)
        atomic_compare_exchange_strong(&ranges->holders[i], &(uint32_t){dead}, 0);
}
