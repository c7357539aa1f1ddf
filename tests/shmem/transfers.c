/* Puts, gets, signals, waits and contexts. */
#include "tests/shmem/expect.h"
#include <pshmem.h>

static int quiets;

/* Replaces the library's, as a profiler does. */
void shmem_quiet(void) {
    quiets++;
    pshmem_quiet();
}

// NOLINTBEGIN(bugprone-macro-parentheses): types cannot stand in parentheses
#define COPIES(name, T)                                                                            \
    static void copies##name(void) {                                                               \
        static T box[9];                                                                           \
        static uint64_t signal;                                                                    \
        T own[3] = {(T)(me + 1), (T)(me + 2), (T)(me + 3)}, back[5] = {0};                         \
        shmem##name##_p(box, own[0], right);                                                       \
        shmem_put(box + 1, own, 2, right);                                                         \
        shmem_iput(SHMEM_CTX_DEFAULT, box + 3, own, 3, 2, 2, right);                               \
        shmem_fence();                                                                             \
        shmem_put_signal_nbi(box + 7, own + 1, 1, &signal, 5, SHMEM_SIGNAL_ADD, right);            \
        EXPECT(shmem_signal_wait_until(&signal, SHMEM_CMP_GT, 0) == 5);                            \
        int expected[] = {1, 1, 2, 1, -left, -left, 3, 2, -left};                                  \
        for (int i = 0; i < 9; i++)                                                                \
            EXPECT(box[i] == (T)(left + expected[i]));                                             \
        shmem_barrier_all();                                                                       \
        shmem##name##_iget(back, box + 3, 2, 3, 2, right);                                         \
        shmem_get_nbi(back + 3, box + 1, 2, right);                                                \
        shmem_quiet();                                                                             \
        EXPECT(back[0] == own[0] && back[1] == 0 && back[2] == own[2] && back[4] == own[1]);       \
        EXPECT(shmem_g((const T *)box + 7, right) == own[1]);                                      \
    }
DEFINE_FOR(RMA, COPIES)

#define WAITS(name, T)                                                                             \
    static void waits##name(void) {                                                                \
        static T words[4];                                                                         \
        T values[] = {0, 7, 0, (T)-1};                                                             \
        size_t found[4], seen = 0;                                                                 \
        EXPECT(shmem_test_any(words, 4, NULL, SHMEM_CMP_NE, 0) == SIZE_MAX);                       \
        shmem_barrier_all();                                                                       \
        shmem_p(words + 1, 7, right);                                                              \
        shmem_p(words + 3, (T)-1, right);                                                          \
        shmem_wait_until_all_vector(words, 4, NULL, SHMEM_CMP_EQ, values);                         \
        EXPECT(shmem##name##_test(words + 3, SHMEM_CMP_LT, 1) == ((T)-1 < (T)1));                  \
        EXPECT(!shmem_test_all(words, 4, NULL, SHMEM_CMP_NE, 0));                                  \
        EXPECT(shmem_test_all(words, 4, ((int[]){1, 0, 1, 0}), SHMEM_CMP_NE, 0));                  \
        EXPECT(shmem_wait_until_some(words, 4, found, NULL, SHMEM_CMP_NE, 0) == 2);                \
        EXPECT(found[0] == 1 && found[1] == 3);                                                    \
        EXPECT(shmem_wait_until_any(words, 2, ((int[]){1, 1}), SHMEM_CMP_EQ, 9) == SIZE_MAX);      \
        EXPECT(shmem_wait_until_some(words, 0, found, NULL, SHMEM_CMP_EQ, 9) == 0);                \
        for (int i = 0; i < 200; i++)                                                              \
            seen |= 1U << shmem_test_any_vector(words, 4, ((int[]){0, 0, 1, 0}), SHMEM_CMP_EQ,     \
                                                values);                                           \
        EXPECT(seen == 0xb);                                                                       \
    }
DEFINE_FOR(SYNC, WAITS)
// NOLINTEND(bugprone-macro-parentheses)

static void expect_bytes(const uint8_t *bytes, size_t size, int pe) {
    for (size_t i = 0; i < size; i++)
        EXPECT(bytes[i] == (uint8_t)(i % 251 + pe + size));
}

/* Sizes on both sides of those at which a transfer takes another way. */
static void large_copies(shmem_ctx_t ctx, bool symmetric) {
    enum { MOST = (1 << 20) + 16 };
    uint8_t *box = shmem_malloc(MOST), *own = symmetric ? shmem_malloc(MOST) : malloc(MOST);
    for (size_t size = 1; size < MOST; size = 4 * size + (size == 1 << 18)) {
        for (size_t i = 0; i < size; i++)
            own[i] = (uint8_t)(i % 251 + me + size);
        shmem_ctx_putmem(ctx, box, own, size, right);
        memset(own, 0, size);
        shmem_ctx_quiet(ctx);
        shmem_sync_all();
        expect_bytes(box, size, left);
        shmem_ctx_getmem(ctx, own, box, size, right);
        expect_bytes(own, size, me);
        shmem_sync_all();
        shmem_ctx_putmem_nbi(ctx, box, own, size, left);
        shmem_ctx_quiet(ctx);
        shmem_sync_all();
        expect_bytes(box, size, right);
        shmem_sync_all();
    }
    (symmetric ? shmem_free : free)(own);
    shmem_free(box);
}

static void odd_copies(void) {
    static const int CONSTANTS[] = {4, 5, 6};
    static uint64_t wide[6], signal;
    int pair[2];
    shmem_int_iget(pair, CONSTANTS, 1, 2, 2, right);
    EXPECT(pair[0] == 4 && pair[1] == 6 && shmem_g(CONSTANTS + 1, right) == 5);
    shmem_putmem(NULL, NULL, 0, right);
    shmem_getmem(NULL, NULL, 0, right);
    shmem_iput128(wide, (uint64_t[]){1, 2, 3, 4}, 2, 1, 2, right);
    shmem_fence();
    shmem_putmem_signal(NULL, NULL, 0, &signal, 9, SHMEM_SIGNAL_SET, right);
    while (shmem_signal_fetch(&signal) != 9)
        continue;
    EXPECT(memcmp(wide, (uint64_t[]){1, 2, 0, 0, 3, 4}, sizeof wide) == 0);
}

int main(void) {
    shmem_ctx_t ctx;
    begin(SHMEM_THREAD_SINGLE);
    SLOTCOMM_SHMEM_TYPES(RMA, RUN_FOR, copies)
    EXPECT(quiets == 24);
    SLOTCOMM_SHMEM_TYPES(SYNC, RUN_FOR, waits)
    odd_copies();
    EXPECT(shmem_ctx_create(1L << 20, &ctx) != 0 && ctx == SHMEM_CTX_INVALID);
    EXPECT(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx) == 0);
    large_copies(SHMEM_CTX_DEFAULT, true);
    large_copies(SHMEM_CTX_DEFAULT, false);
    large_copies(ctx, true);
    shmem_ctx_destroy(ctx);
    shmem_finalize();
    return 0;
}
