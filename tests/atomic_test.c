/* Atomics, and the ordering call. */
#include "tests/harness.h"

#include <string.h>

static uint64_t model(slotcomm_atomic_kind kind, slotcomm_type type, uint64_t word,
                      uint64_t operand) {
    bool narrow = type == SLOTCOMM_INT32 || type == SLOTCOMM_UINT32;
    uint64_t mask = narrow ? UINT32_MAX : UINT64_MAX;
    uint64_t sign = type == SLOTCOMM_INT32 || type == SLOTCOMM_INT64 ? mask / 2 + 1 : 0;
    bool less = ((operand & mask) ^ sign) < (word ^ sign);
    const uint64_t results[] = {[SLOTCOMM_ATOMIC_LOAD] = word,
                                [SLOTCOMM_ATOMIC_STORE] = operand,
                                [SLOTCOMM_ATOMIC_SWAP] = operand,
                                [SLOTCOMM_ATOMIC_ADD] = word + operand,
                                [SLOTCOMM_ATOMIC_AND] = word & operand,
                                [SLOTCOMM_ATOMIC_OR] = word | operand,
                                [SLOTCOMM_ATOMIC_XOR] = word ^ operand,
                                [SLOTCOMM_ATOMIC_MIN] = less ? operand : word,
                                [SLOTCOMM_ATOMIC_MAX] = less ? word : operand};
    return results[kind] & mask;
}

BEHAVIOUR(atomic, every_kind_and_type_matches_a_model_while_the_owner_is_stopped, .ranks = 2) {
    static const slotcomm_type TYPES[] = {SLOTCOMM_INT32, SLOTCOMM_UINT32, SLOTCOMM_INT64,
                                          SLOTCOMM_UINT64};
    static const slotcomm_atomic_kind KINDS[] = {
        SLOTCOMM_ATOMIC_LOAD, SLOTCOMM_ATOMIC_STORE, SLOTCOMM_ATOMIC_SWAP,
        SLOTCOMM_ATOMIC_ADD,  SLOTCOMM_ATOMIC_AND,   SLOTCOMM_ATOMIC_OR,
        SLOTCOMM_ATOMIC_XOR,  SLOTCOMM_ATOMIC_MIN,   SLOTCOMM_ATOMIC_MAX};
    slotcomm_slot *slot = share(1, 32, SLOTCOMM_READ_WRITE);
    if (me.rank == 1)
        return;
    stop_rank(1);
    uint64_t words[4] = {0}, seed = 1;
    for (int i = 0; i < 1000; i++) {
        size_t at = random_below(&seed, 4), way = random_below(&seed, 5);
        slotcomm_atomic_kind kind = KINDS[random_below(&seed, COUNT_OF(KINDS))];
        uint64_t operand = random_below(&seed, 1 << 30) * 0x9e3779b97f4a7c15, old = 0,
                 before = words[at];
        if (way < 2) {
            OK(slotcomm_atomic(slot, 8 * at, TYPES[at], kind, operand, &old));
        } else if (way == 2) {
            OK(flushed(slotcomm_atomic_start(slot, 8 * at, TYPES[at], kind, operand, &old)));
        } else if (way == 3) {
            OK(slotcomm_atomic_start(slot, 8 * at, TYPES[at], kind, operand, NULL));
            OK(slotcomm_order(me.session));
            old = before;
        } else {
            kind = i % 2 ? SLOTCOMM_ATOMIC_LOAD : SLOTCOMM_ATOMIC_STORE;
            OK(i % 3 ? slotcomm_compare_swap(slot, 8 * at, TYPES[at], before + i % 2, operand, &old)
                     : flushed(slotcomm_compare_swap_start(slot, 8 * at, TYPES[at], before + i % 2,
                                                           operand, &old)));
        }
        CHECK_EQUAL(old, before);
        words[at] = model(kind, TYPES[at], before, operand);
    }
    for (size_t at = 0; at < 4; at++)
        CHECK_EQUAL(read_word(slot, 8 * at), words[at]);
    CHECK_EQUAL(received_count(slot), 0);
    continue_rank(1);
}

enum { ADDS = 500, THREADS = 2 };

static void add_up(int thread, void *slot) {
    uint64_t old, sum = 0;
    (void)thread;
    for (int i = 0; i < ADDS; i++) {
        OK(slotcomm_atomic(slot, 0, SLOTCOMM_UINT64, SLOTCOMM_ATOMIC_ADD, 1, &old));
        sum += old;
    }
    OK(slotcomm_atomic(slot, 8, SLOTCOMM_UINT64, SLOTCOMM_ATOMIC_ADD, sum, NULL));
}

BEHAVIOUR(atomic, local_and_remote_adders_each_draw_their_own_numbers, .ranks = 4) {
    slotcomm_slot *slot = share(0, 16, SLOTCOMM_READ_WRITE);
    uint64_t total = (uint64_t)me.size * THREADS * ADDS;
    in_threads(THREADS, add_up, slot);
    meet();
    CHECK_EQUAL(read_word(slot, 0), total);
    CHECK_EQUAL(read_word(slot, 8), total * (total - 1) / 2);
}

BEHAVIOUR(atomic, bad_input_changes_nothing, .ranks = 2) {
    char *memory = calloc(1, 64 * KIB);
    slotcomm_slot *odd = NULL;
    if (me.rank == 1)
        OK(slotcomm_adopt(me.session, memory + 32 * KIB + 3, 64, &odd));
    odd = share_slot(1, odd, SLOTCOMM_READ_WRITE);
    slotcomm_slot *slot = share(1, 16, SLOTCOMM_READ_WRITE), *fixed = share(1, 8, SLOTCOMM_READ);
    if (me.rank == 0) {
        FAILS_SAYING(slotcomm_atomic(slot, 4, SLOTCOMM_INT64, SLOTCOMM_ATOMIC_ADD, 1, NULL),
                     SLOTCOMM_EINVAL, "misaligned");
        FAILS_SAYING(slotcomm_atomic(odd, 0, SLOTCOMM_INT32, SLOTCOMM_ATOMIC_ADD, 1, NULL),
                     SLOTCOMM_EINVAL, "misaligned");
        OK(slotcomm_atomic(odd, 5, SLOTCOMM_INT64, SLOTCOMM_ATOMIC_ADD, 1, NULL));
        FAILS(slotcomm_atomic(slot, 16, SLOTCOMM_INT32, SLOTCOMM_ATOMIC_ADD, 1, NULL),
              SLOTCOMM_ERANGE);
        FAILS_SAYING(slotcomm_atomic(slot, 0, SLOTCOMM_FLOAT, SLOTCOMM_ATOMIC_ADD, 1, NULL),
                     SLOTCOMM_EINVAL, "float");
        FAILS(slotcomm_atomic(slot, 0, SLOTCOMM_INT64, 4, 1, NULL), SLOTCOMM_EINVAL);
        FAILS(slotcomm_compare_swap(NULL, 0, SLOTCOMM_INT64, 0, 1, NULL), SLOTCOMM_EINVAL);
        FAILS(slotcomm_atomic(fixed, 0, SLOTCOMM_INT64, SLOTCOMM_ATOMIC_OR, 1, NULL),
              SLOTCOMM_EREADONLY);
        OK(slotcomm_atomic(fixed, 0, SLOTCOMM_INT64, SLOTCOMM_ATOMIC_LOAD, 0, NULL));
        CHECK(!read_word(slot, 0) && !read_word(slot, 8) && read_word(odd, 5) == 1);
    }
    meet();
    OK(slotcomm_release(odd));
    free(memory);
}

BEHAVIOUR(atomic, order_keeps_small_and_large_transfers_in_sequence, .ranks = 2) {
    slotcomm_slot *slot = share(1, MIB, SLOTCOMM_READ_WRITE), *large = patterned_slot(MIB, 1);
    uint64_t first, last, word = 7;
    memcpy(&first, bytes_of(large), sizeof first);
    for (int i = 0; me.rank == 0 && i < 30; i++) {
        OK(slotcomm_put(slot, 0, &word, sizeof word));
        OK(slotcomm_order(me.session));
        OK(slotcomm_memcpy(slot, 0, large, 0, MIB));
        OK(slotcomm_order(me.session));
        OK(flushed(slotcomm_put(slot, MIB - 8, &word, sizeof word)));
        last = read_word(slot, MIB - 8);
        CHECK(read_word(slot, 0) == first && last == word);
    }
}

static int add(slotcomm_slot *slot, uint64_t amount, uint64_t *old) {
    return slotcomm_atomic(slot, 0, SLOTCOMM_UINT64, SLOTCOMM_ATOMIC_ADD, amount, old);
}

static int load(slotcomm_slot *slot, uint64_t *word) {
    return slotcomm_atomic(slot, 0, SLOTCOMM_UINT64, SLOTCOMM_ATOMIC_LOAD, 0, word);
}

ACROSS_NODES(atomic, one_that_timed_out_is_applied_once_however_often_it_is_repeated,
             .ranks_on = {1, 1}, .own_daemons = true) {
    slotcomm_slot *slot = share(1, 8, SLOTCOMM_READ_WRITE);
    uint64_t old = 99, word = 99;
    if (me.rank == 1)
        return;
    write_word(slot, 0, 5);
    stop_daemon(1);
    OK(slotcomm_set_timeout(me.session, 5));
    FAILS(load(slot, &word), SLOTCOMM_ETIMEDOUT);
    FAILS(add(slot, 10, &old), SLOTCOMM_ETIMEDOUT);
    FAILS(add(slot, 100, NULL), SLOTCOMM_ETIMEDOUT); /* and never repeated */
    FAILS(add(slot, 10, &old), SLOTCOMM_ETIMEDOUT);
    continue_daemon(1);
    OK(slotcomm_set_timeout(me.session, 0));
    OK(slotcomm_flush(me.session));
    CHECK(old == 99 && word == 99);
    OK(add(slot, 10, &old));
    OK(load(slot, &word));
    CHECK(old == 5 && word == 115);
    OK(slotcomm_set_timeout(me.session, 50000));
    OK(add(slot, 10, &old));
    CHECK(old == 115 && read_word(slot, 0) == 125);
    OK(slotcomm_release(slot));
}
