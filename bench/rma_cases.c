/* Indexed puts, accumulates, atomics and locks, by the first rank on the last rank's exposed
 * buffer. A case prepares in its first step, which is not timed, and its check undoes that. */
#include "bench.h"

#include <string.h>

enum { WORD = 8, SPAN = INDEX_COUNT * 16 * WORD };

static uint64_t steps; /* that every rank counts alike */

static void put_indexed(size_t bytes) {
    static slotcomm_pattern *scattered;
    if (bench.rank != 0)
        return;
    if (!scattered)
        must(slotcomm_pattern_list(bench.session, bytes, bench.indices, sizeof *bench.indices,
                                   INDEX_COUNT, &scattered));
    must(slotcomm_put_indexed(bench.target, 0, scattered, bench.out.data, SPAN, scattered));
    must(slotcomm_flush(bench.session));
}

static bool indexed_arrived(size_t bytes) {
    for (size_t i = 0, next = 0; bench.rank == bench.last && i < SPAN / bytes; i++) {
        bool listed = next < INDEX_COUNT && (size_t)bench.indices[next] == i;
        next += listed;
        if (!data_came_from(bench.exposed.data + i * bytes, listed ? BUFFER_OUT : BUFFER_EXPOSED,
                            listed ? 0 : bench.last, i * bytes, bytes))
            return false;
    }
    return true;
}

static void clear_exposed(size_t bytes) {
    memset(bench.exposed.data, 0, bytes);
    must(slotcomm_fence(bench.group, TAG_FOR_CASES));
}

static float addend_at(size_t i) {
    return (float)(1 + i % 7);
}

static void accumulate(size_t bytes) {
    size_t count = bytes / sizeof(float);
    if (steps++ == 0) {
        for (size_t i = 0; i < count; i++)
            ((float *)bench.out.data)[i] = addend_at(i);
        clear_exposed(bytes);
    }
    if (bench.rank != 0)
        return;
    must(slotcomm_accumulate(bench.target, 0, bench.out.data, count, SLOTCOMM_FLOAT, SLOTCOMM_SUM));
    must(slotcomm_flush(bench.session));
}

static uint64_t take_steps(void) {
    uint64_t taken = steps;
    steps = 0;
    return taken;
}

static bool sums_are_right(size_t bytes) {
    float taken = (float)take_steps();
    for (size_t i = 0; bench.rank == bench.last && i < bytes / sizeof(float); i++)
        if (((float *)bench.exposed.data)[i] != taken * addend_at(i))
            return false;
    return true;
}

/* Adding 1, 2, 4 or 8 in a 16-bit format stops having an effect at 2^digits times that, so the sums
 * stay finite however many steps there are. */
struct half {
    slotcomm_type type;
    uint16_t one;
    unsigned digits;
};

static const struct half FP16 = {SLOTCOMM_FP16, 0x3c00, 11}, BF16 = {SLOTCOMM_BF16, 0x3f80, 8};

static uint16_t power_of_two(const struct half *half, size_t exponent) {
    return (uint16_t)(half->one + (exponent << (half->digits - 1)));
}

static void accumulate_halves(const struct half *half, size_t bytes) {
    if (steps++ == 0) {
        for (size_t i = 0; i < bytes / 2; i++)
            ((uint16_t *)bench.out.data)[i] = power_of_two(half, i % 4);
        clear_exposed(bytes);
    }
    if (bench.rank != 0)
        return;
    must(slotcomm_accumulate(bench.target, 0, bench.out.data, bytes / 2, half->type, SLOTCOMM_SUM));
    must(slotcomm_flush(bench.session));
}

static bool halves_are_right(const struct half *half, size_t bytes) {
    uint64_t most = UINT64_C(1) << half->digits, taken = take_steps();
    uint64_t sum = taken < most ? taken : most;
    unsigned exponent = 63 - (unsigned)__builtin_clzll(sum);
    uint64_t fraction = ((sum << (half->digits - 1)) >> exponent) - most / 2;
    for (size_t i = 0; bench.rank == bench.last && i < bytes / 2; i++)
        if (((uint16_t *)bench.exposed.data)[i] != power_of_two(half, i % 4 + exponent) + fraction)
            return false;
    return true;
}

static void accumulate_fp16(size_t bytes) {
    accumulate_halves(&FP16, bytes);
}

static bool fp16_is_right(size_t bytes) {
    return halves_are_right(&FP16, bytes);
}

static void accumulate_bf16(size_t bytes) {
    accumulate_halves(&BF16, bytes);
}

static bool bf16_is_right(size_t bytes) {
    return halves_are_right(&BF16, bytes);
}

/* What the kernels are measured against: the C library's copy between the same kinds of buffer. */
static void copy(size_t bytes) {
    if (bench.rank == 0)
        memcpy(bench.exposed.data, bench.out.data, bytes);
}

static bool copy_arrived(size_t bytes) {
    return bench.rank != 0 || data_came_from(bench.exposed.data, BUFFER_OUT, 0, 0, bytes);
}

/* The call returns once the word has changed at the target, so there is nothing left to flush. */
static void fetch_add(size_t bytes) {
    uint64_t before;
    if (steps++ == 0)
        clear_exposed(bytes);
    if (bench.rank == 0)
        must(slotcomm_atomic(bench.target, 0, SLOTCOMM_INT64, SLOTCOMM_ATOMIC_ADD, 1, &before));
}

static void locked_update(size_t bytes) {
    uint64_t value;
    if (steps++ == 0)
        clear_exposed(bytes);
    if (bench.rank != 0)
        return;
    must(slotcomm_lock_and_get(bench.target, SLOTCOMM_WHOLE_SLOT, SLOTCOMM_EXCLUSIVE, NULL, &value,
                               0, bytes));
    must(slotcomm_flush(bench.session));
    value++;
    must(slotcomm_put(bench.target, 0, &value, bytes));
    must(slotcomm_unlock(bench.target, SLOTCOMM_WHOLE_SLOT));
}

static bool every_step_counted(size_t bytes) {
    uint64_t taken = take_steps();
    return bench.rank != bench.last || memcmp(bench.exposed.data, &taken, bytes) == 0;
}

// clang-format off
BENCH_CASES(
    {"put_indexed_4096x8", WORD, put_indexed, indexed_arrived},
    {"accumulate_1m", 1 << 20, accumulate, sums_are_right},
    {"fetch_add", WORD, fetch_add, every_step_counted},
    {"locked_update", WORD, locked_update, every_step_counted})

BENCH_CASES_ON_REQUEST(
    {"memcpy_1m", 1 << 20, copy, copy_arrived},
    {"accumulate_fp16_1m", 1 << 20, accumulate_fp16, fp16_is_right},
    {"accumulate_bf16_1m", 1 << 20, accumulate_bf16, bf16_is_right})
// clang-format on
