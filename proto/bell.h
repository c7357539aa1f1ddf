/* A futex word in shared memory that costs a system call only while somebody sleeps on it.
 *
 * The low bit says that a sleeper has armed it; the rest counts rings, so that a ring between one
 * sleeper's arming and another's is not missed. */
#pragma once

#include "proto/basics.h"

struct bell {
    _Atomic uint32_t word;
};

/* A sleeper arms the bell, tests its condition once more, and then sleeps on the value returned.
 * Sequentially consistent, so that the test cannot be made before the arming is visible. */
static inline uint32_t bell_arm(struct bell *bell) {
    uint32_t armed = atomic_fetch_or(&bell->word, 1) | 1;
    atomic_thread_fence(memory_order_seq_cst);
    return armed;
}

void bell_wake(struct bell *bell) __attribute__((cold));

/* For hot paths. With no fence, the ringer's last store may still be in its store buffer while it
 * reads the bell as unarmed and the sleeper makes its test. Sleepers therefore test again after
 * BELL_SETTLE, and at every later timeout. */
#define BELL_SETTLE MILLISECOND
static inline bool bell_seems_armed(const struct bell *bell) {
    atomic_signal_fence(memory_order_seq_cst);
    return atomic_load_explicit(&bell->word, memory_order_relaxed) & 1;
}

static inline void bell_ring_unfenced(struct bell *bell) {
    if (unlikely(bell_seems_armed(bell)))
        bell_wake(bell);
}

/* The fence orders the ringer's stores before its load, and pairs with the one in bell_arm. */
static inline void bell_ring(struct bell *bell) {
    atomic_thread_fence(memory_order_seq_cst);
    bell_ring_unfenced(bell);
}
