/* Ticket locks. slotcomm's own locks belong to a thread, but these to a PE: any thread may clear
 * one.
 *
 * The word lies on one PE. Its low half counts the holder and the waiters, and its high half is the
 * ticket being served. A lock that nobody wants is 0 again. */
#include "client/shmem/context.h"
#include "client/shmem/job.h"
#include <sched.h>

_Static_assert(sizeof(long) == sizeof(uint64_t) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "the high half is the second");

#define NEXT_TICKET (UINT64_C(1) << 32)

struct home {
    struct access access;
    struct target word;
};

/* The locks of an array spread over the PEs. */
static struct home home_of(const char *call, const long *lock) {
    int region = region_of(lock);
    int pe = region < 0 ? 0 : (int)(region_offset(region, lock) / sizeof *lock % job.size);
    struct access access = {call, &default_context, pe};
    return (struct home){access, find(access, lock, sizeof *lock)};
}

static uint64_t compare_swap(struct home home, uint64_t expected, uint64_t desired) {
    uint64_t old;
    access_must(home.access, slotcomm_compare_swap(home.word.slot, home.word.offset,
                                                   SLOTCOMM_UINT64, expected, desired, &old));
    return old;
}

ROUTINE(void, shmem_set_lock, long *lock) {
    struct home home = home_of(CALL, lock);
    uint64_t old;
    access_must(home.access, slotcomm_atomic(home.word.slot, home.word.offset, SLOTCOMM_UINT64,
                                             SLOTCOMM_ATOMIC_ADD, 1, &old));
    slotcomm_condition served = {home.word.slot, home.word.offset + sizeof(uint32_t), SLOTCOMM_EQ,
                                 old / NEXT_TICKET + old % NEXT_TICKET, .type = SLOTCOMM_UINT32};
    if (old)
        access_must(home.access, slotcomm_await(&served, NULL));
}

ROUTINE(int, shmem_test_lock, long *lock) {
    if (!compare_swap(home_of(CALL, lock), 0, 1))
        return 0;
    sched_yield(); /* the holder may need this core */
    return 1;
}

ROUTINE(void, shmem_clear_lock, long *lock) {
    struct home home = home_of(CALL, lock);
    context_quiet(CALL, &default_context);
    for (uint64_t guess = 1, old;
         (old = compare_swap(home, guess,
                             guess % NEXT_TICKET == 1 ? 0 : guess + NEXT_TICKET - 1)) != guess;
         guess = old)
        if (!old)
            fatal(CALL, "the lock at %p is not set; clear only a lock that this PE holds",
                  (void *)lock);
}
