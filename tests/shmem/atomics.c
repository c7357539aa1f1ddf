/* Atomics and locks, also from several threads. */
#include "tests/shmem/expect.h"
#include <pthread.h>

enum { THREADS = 3, TURNS = 40 };

// NOLINTBEGIN(bugprone-macro-parentheses): types cannot stand in parentheses
#define ARITHMETIC(name, T)                                                                        \
    static void arithmetic##name(void) {                                                           \
        static T words[2];                                                                         \
        T old[2];                                                                                  \
        EXPECT(shmem_atomic_fetch_add(words, (T)-3, right) == 0);                                  \
        EXPECT(shmem##name##_finc(words, right) == (T)-3);                                         \
        EXPECT(shmem_atomic_compare_swap(words, 1, 9, right) == (T)-2);                            \
        shmem_atomic_compare_swap_nbi(old, words, (T)-2, 9, right);                                \
        shmem_fence();                                                                             \
        shmem##name##_atomic_inc(words, right);                                                    \
        shmem_fence();                                                                             \
        shmem_atomic_fetch_inc_nbi(SHMEM_CTX_DEFAULT, old + 1, words, right);                      \
        shmem_barrier_all();                                                                       \
        EXPECT(old[0] == (T)-2 && old[1] == 10 && words[0] == 11 && words[1] == 0);                \
    }
DEFINE_FOR(AMO, ARITHMETIC)

#define SWAPS(name, T)                                                                             \
    static void swaps##name(void) {                                                                \
        static T word;                                                                             \
        T old;                                                                                     \
        shmem_atomic_set(&word, (T)2.5, right);                                                    \
        shmem_quiet();                                                                             \
        EXPECT(shmem_swap(&word, (T)-7, right) == (T)2.5);                                         \
        shmem##name##_atomic_fetch_nbi(&old, &word, right);                                        \
        shmem_quiet();                                                                             \
        EXPECT(old == (T)-7 && shmem_atomic_fetch(&word, right) == old);                           \
    }
DEFINE_FOR(AMO, SWAPS)
DEFINE_FOR(REAL, SWAPS)

#define BITS(name, T)                                                                              \
    static void bits##name(void) {                                                                 \
        static T word;                                                                             \
        shmem_atomic_or(&word, 0xf0, right);                                                       \
        shmem_fence();                                                                             \
        shmem_atomic_xor(&word, 0x3c, right);                                                      \
        shmem_fence();                                                                             \
        shmem_atomic_and(&word, 0x4f, right);                                                      \
        shmem_fence();                                                                             \
        EXPECT(shmem##name##_atomic_fetch_or(&word, 5, right) == 0x4c);                            \
        EXPECT(shmem_atomic_fetch_xor(&word, 0x41, right) == 0x4d);                                \
        EXPECT(shmem_atomic_fetch_and(&word, 6, right) == 0xc && shmem_g(&word, right) == 4);      \
    }
DEFINE_FOR(BITWISE, BITS)
// NOLINTEND(bugprone-macro-parentheses)

static long lock, guarded, counted;

static void *count_in_own_context(void *nothing) {
    shmem_ctx_t ctx;
    EXPECT(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx) == 0);
    for (int turn = 0; turn < TURNS * pes; turn++)
        shmem_atomic_inc(turn % 2 ? ctx : SHMEM_CTX_DEFAULT, &counted, turn % pes);
    shmem_ctx_destroy(ctx);
    return nothing;
}

static void *clear_lock(void *nothing) {
    shmem_clear_lock(&lock);
    return nothing;
}

static void threads_and_locks(void) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_create(&threads[i], NULL, count_in_own_context, NULL) == 0);
    for (int turn = 0; turn < TURNS; turn++) {
        if (turn % 2 || shmem_test_lock(&lock))
            shmem_set_lock(&lock);
        shmem_p(&guarded, shmem_g(&guarded, 0) + 1, 0);
        shmem_clear_lock(&lock);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    shmem_barrier_all();
    EXPECT(counted == THREADS * TURNS * pes && shmem_g(&guarded, 0) == TURNS * pes && lock == 0);

    shmem_barrier_all();
    EXPECT(me || shmem_test_lock(&lock) == 0);
    shmem_barrier_all();
    EXPECT(!me || shmem_test_lock(&lock) == 1);
    shmem_barrier_all();
    if (me == 0) {
        EXPECT(pthread_create(threads, NULL, clear_lock, NULL) == 0);
        pthread_join(threads[0], NULL);
    }
    shmem_set_lock(&lock);
    shmem_clear_lock(&lock);
}

int main(void) {
    begin(SHMEM_THREAD_MULTIPLE);
    SLOTCOMM_SHMEM_TYPES(AMO, RUN_FOR, arithmetic)
    SLOTCOMM_SHMEM_TYPES(AMO, RUN_FOR, swaps)
    SLOTCOMM_SHMEM_TYPES(REAL, RUN_FOR, swaps)
    SLOTCOMM_SHMEM_TYPES(BITWISE, RUN_FOR, bits)
    threads_and_locks();
    shmem_finalize();
    return 0;
}
