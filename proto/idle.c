#include "proto/idle.h"

#include <sched.h>

#define SWITCH_TIME UINT64_C(900)       /* a longer yield has run somebody else */
#define SLICE_TIME (1200 * MICROSECOND) /* a longer yield has run somebody who computes */
#define SPIN_TIME (4 * MICROSECOND)     /* between yields on a free core */
#define PATIENCE (400 * MICROSECOND)    /* before sleeping */
#define FORGIVENESS (100 * MILLISECOND) /* without a lost slice, after which the penalty lapses */

enum {
    EAGER_SPINS = 32,
    SPINS_PER_CLOCK = 64,
    CROWDED_YIELDS = 32,
    FRUITLESS_YIELDS = 8, /* the scheduler ignores a few from a thread that is owed time */
    SPINS_IN_PLACE = 512, /* some microseconds */
    FIRST_PENALTY = 16,
    LAST_PENALTY = 1024
};

/* Ranks that work on large buffers make a yield long now and then, and yielding still pays. A
 * process that only computes makes it long every few times. */
enum { LOST_SLICE = 6, CONVICTION = 16 };

static void relax(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb");
#endif
}

static void yield(struct idle *idle, uint64_t now) {
    sched_yield();
    idle->yielded_at = now_ns();
    idle->absence = idle->yielded_at - now;
    bool switched = idle->absence > SWITCH_TIME;
    idle->crowded = switched ? FRUITLESS_YIELDS : idle->crowded - (idle->crowded > 0);
    idle->yields += switched;
    if (idle->absence <= SLICE_TIME) {
        idle->since += switched ? idle->absence : 0; /* the core was not wasted */
        idle->suspicion -= idle->suspicion > 0;
        return;
    }
    idle->suspicion = MIN(idle->suspicion + LOST_SLICE, CONVICTION);
    if (idle->suspicion == CONVICTION) {
        bool again = now - idle->released_at < FORGIVENESS;
        idle->penalty = again ? MIN(4 * idle->penalty, LAST_PENALTY) : FIRST_PENALTY;
        idle->naps_owed = idle->penalty;
    }
}

bool idle_pause(struct idle *idle) {
    if (idle->crowded || ++idle->spins % SPINS_PER_CLOCK == 0)
        return idle_pause_polling(idle);
    if (idle->spins > EAGER_SPINS) /* a pause takes about as long as a near core's answer */
        relax();
    return true;
}

bool idle_pause_in_place(struct idle *idle) {
    if (!idle->crowded || ++idle->spins > SPINS_IN_PLACE)
        return idle_pause(idle);
    relax();
    return true;
}

bool idle_pause_polling(struct idle *idle) {
    uint64_t now = now_ns();
    if (!idle->since)
        idle->since = idle->yielded_at = now;
    if (idle->naps_owed || idle->yields > CROWDED_YIELDS || now - idle->since > PATIENCE)
        return false;
    if (idle->crowded || now - idle->yielded_at > SPIN_TIME)
        yield(idle, now);
    return true;
}

void idle_slept(struct idle *idle, uint64_t duration) {
    idle->absence = duration;
    if (idle->naps_owed && duration > SLICE_TIME)
        idle->naps_owed = idle->penalty;
    else if (idle->naps_owed && --idle->naps_owed == 0)
        idle->released_at = now_ns();
}
