/* What a thread does while it has nothing to do: spin, yield or sleep.
 *
 * The length of a yield tells who shares the core. If it returns at once the core is free, and
 * spinning answers fastest. If it takes microseconds, others who wait share the core, and handing
 * it round is far cheaper than waking. If it takes a time slice, somebody computes there, and only
 * a sleeper gets the core back promptly. */
#pragma once

#include "proto/basics.h"

struct idle {
    uint64_t since;       /* when the thread last had work; 0 until the clock is needed */
    uint64_t yielded_at;  /* or woke */
    uint64_t released_at; /* when it last had slept all that it owed */
    uint64_t absence;     /* how long the latest yield or sleep took */
    uint32_t spins, yields;
    uint32_t naps_owed; /* sleeps in a row, shorter than a slice, before the next yield */
    uint32_t penalty;   /* what naps_owed starts from */
    uint32_t suspicion; /* raised by a long yield, and lowered by a short one */
    uint8_t crowded;    /* how many short yields in a row would show the core to be free */
};

static inline void idle_reset(struct idle *idle) {
    idle->since = 0;
    idle->spins = idle->yields = 0;
}

/* Passes a moment. False means that the caller should sleep, and then call idle_slept. */
bool idle_pause(struct idle *idle);
/* The same while all that is awaited runs on other cores, so that a yield would only delay it. */
bool idle_pause_in_place(struct idle *idle);
/* The same for a thread that makes system calls between pauses, and so need not spin. */
bool idle_pause_polling(struct idle *idle);
void idle_slept(struct idle *idle, uint64_t duration);
