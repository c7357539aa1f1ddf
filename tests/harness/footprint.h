/* What a daemon holds and does, as the kernel and its own status tell. */
#ifndef TESTS_HARNESS_FOOTPRINT_H
#define TESTS_HARNESS_FOOTPRINT_H

#include "tests/harness/daemon.h"

struct footprint {
    uint64_t slots, bytes;
    uint64_t descriptors, shared_mappings, heap_kib;
};

/* These are about this rank's daemon. */
struct footprint footprint_take(void);
/* Waits until it holds no more than before, but for some slack in its allocator. */
void footprint_await(struct footprint before);

/* Watches a process for a moment, in which it must use hardly any processor time. */
void check_idle(pid_t pid);

#endif
