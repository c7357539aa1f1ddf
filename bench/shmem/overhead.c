/* shmem-overhead [LOG2_CALLS]: times OpenSHMEM routines from PE 0 towards the last PE, each beside
 * the slotcomm calls beneath it. Prints the best round of each, in nanoseconds for a call. */
#include "measure.h"
#include <slotcomm.h>

enum { ROUNDS = 41, BLOCK = 4096 };

/* Keeps the best time of a loop over a statement, and of its completion. */
#define TIME(best, statement, completion)                                                          \
    do {                                                                                           \
        double start = seconds();                                                                  \
        for (size_t i = 0; i < calls; i++)                                                         \
            statement; /* NOLINT(bugprone-macro-parentheses) */                                    \
        completion;    /* NOLINT(bugprone-macro-parentheses) */                                    \
        double time = 1e9 * (seconds() - start) / (double)calls;                                   \
        (best) = time < (best) ? time : (best);                                                    \
    } while (0)

#define COMPARE(name, routine, beneath)                                                            \
    do {                                                                                           \
        double layered = 1e30, bare = 1e30;                                                        \
        for (int round = 0; round < ROUNDS; round++) {                                             \
            TIME(layered, routine, shmem_quiet());                                                 \
            TIME(bare, must(beneath), must(slotcomm_flush(session)));                              \
        }                                                                                          \
        printf("%-12s %9.1f %9.1f %+7.1f\n", name, layered, bare, layered - bare);                 \
    } while (0)

static void must(int code) {
    if (code)
        require(0, slotcomm_last_error());
}

static void compare_all(slotcomm_session *session, slotcomm_slot *own, slotcomm_slot *slot,
                        uint64_t *words, size_t calls) {
    static uint64_t variable;
    static _Alignas(64) char block[BLOCK];
    int pe = shmem_n_pes() - 1;
    bool is_far = !slotcomm_slot_data(slot);
    uint64_t value = 1;
    printf("%-12s %9s %9s %7s\n", "routine", "shmem", "slotcomm", "added");
    COMPARE("p", shmem_uint64_p(words, value, pe), slotcomm_put(slot, 0, &value, 8));
    COMPARE("p_variable", shmem_uint64_p(&variable, value, pe), slotcomm_put(slot, 0, &value, 8));
    COMPARE("g", shmem_uint64_g(words, pe),
            slotcomm_get(&value, slot, 0, 8)
                ?: is_far ? slotcomm_flush_slot(slot)
                          : 0);
    COMPARE("put_4k", shmem_putmem(words, block, BLOCK, pe), slotcomm_put(slot, 0, block, BLOCK));
    COMPARE("put_quiet", (shmem_uint64_p(words, value, pe), shmem_quiet()),
            slotcomm_put(slot, 0, &value, 8) ?: slotcomm_flush(session));
    COMPARE("put_signal", shmem_putmem_signal(words, &value, 8, words + 1, 1, SHMEM_SIGNAL_ADD, pe),
            slotcomm_put_signal(slot, 0, &value, 8, &(slotcomm_signal){slot, 8, 1, .add = true}));
    COMPARE("iput_8", shmem_iput64(words, block, 2, 1, 8, pe),
            slotcomm_put_strided(slot, 0, 2, block, 1, 8, 8));
    COMPARE("add", shmem_uint64_atomic_add(words, 1, pe),
            slotcomm_atomic_start(slot, 0, SLOTCOMM_UINT64, SLOTCOMM_ATOMIC_ADD, 1, NULL));
    COMPARE("fetch_add", shmem_uint64_atomic_fetch_add(words, 1, pe),
            slotcomm_atomic(slot, 0, SLOTCOMM_UINT64, SLOTCOMM_ATOMIC_ADD, 1, &value));
    COMPARE("wait_until", shmem_uint64_wait_until(words, SHMEM_CMP_GE, 0),
            slotcomm_await(&(slotcomm_condition){own, .comparison = SLOTCOMM_GE}, NULL));
    COMPARE("fence", shmem_fence(), slotcomm_order(session));
}

int main(int argc, char **argv) {
    static slotcomm_group_id id;
    slotcomm_session *session;
    slotcomm_group *group;
    slotcomm_window *window;
    slotcomm_slot *own, *last;
    shmem_init();
    size_t calls = power_argument(argc, argv, 1, 10);
    uint64_t *words = shmem_calloc(1, BLOCK);
    must(slotcomm_connect(NULL, &session));
    must(slotcomm_make_group_id(session, &id));
    shmem_broadcastmem(SHMEM_TEAM_WORLD, &id, &id, sizeof id, 0);
    must(slotcomm_join_by_id(session, &id, shmem_my_pe(), shmem_n_pes(), &group));
    must(slotcomm_window_create(group, 1 << 20, &window));
    must(slotcomm_window_part(window, shmem_my_pe(), &own));
    must(slotcomm_window_part(window, shmem_n_pes() - 1, &last));
    if (shmem_my_pe() == 0)
        compare_all(session, own, last, words, calls);
    shmem_finalize();
    slotcomm_close(session);
    return 0;
}
