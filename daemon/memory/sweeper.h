/* Frees pages off the loop. That takes over a tenth of a second for each GiB, and waits for a lock
 * on the segment that a client can hold at will. Each user has a queue, which gets one thread of
 * libuv's pool at a time. */
#pragma once

#include "proto/basics.h"

struct sweep {
    void (*work)(struct sweep *sweep); /* on another thread; NULL only waits for its turn */
    void (*done)(struct sweep *sweep);
    struct sweep_queue *queue; /* until it is done */
    struct sweep *prev, *next;
    bool is_urgent; /* no quota bounds its kind, so it goes first */
};

void sweeper_add(uint32_t uid, struct sweep *sweep);
/* For one without work. It may be in no queue. */
void sweeper_cancel(struct sweep *sweep);

bool sweeper_is_busy(uint32_t uid);
size_t sweeper_urgent_count(uint32_t uid);
