/* Every variant of the element kernels against plain loops, and the atomics. */
#include "proto/element_atomic.h"
#include "proto/element_variant.h"

#include <criterion/criterion.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

enum { HALF_VALUES = 1 << 16, HALF_SIGN = 0x8000 };

static uint64_t next_random(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state ^ state >> 32;
}

static uint64_t read_element(const void *array, size_t size, size_t i) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)array + i * size, size);
    return bits;
}

static unsigned fraction_bits(unsigned type) {
    return type == SLOTCOMM_FP16    ? 10
           : type == SLOTCOMM_BF16  ? 7
           : type == SLOTCOMM_FLOAT ? 23
                                    : 52;
}

static uint64_t sign_bit(unsigned type) {
    return 0x80ULL << 8 * ((element_size(type) - 1) % 8);
}

static uint64_t infinity_bits(unsigned type) {
    return sign_bit(type) - (1ULL << fraction_bits(type));
}

/* The oracle for 16-bit formats: their values from zero up, found by adding one spacing after
 * another. Infinity's place holds the next power of two, to which large numbers round. */
static const double *ladder(unsigned type) {
    static double ladders[2][HALF_SIGN];
    double *values = ladders[type == SLOTCOMM_BF16];
    if (values[1] == 0) {
        double spacing = type == SLOTCOMM_BF16 ? 0x1p-133 : 0x1p-24;
        unsigned binade = 1U << fraction_bits(type);
        for (unsigned i = 1; i < HALF_SIGN; i++) {
            values[i] = values[i - 1] + spacing;
            spacing *= i > binade && i % binade == 0 ? 2 : 1;
        }
    }
    return values;
}

union number {
    uint64_t bits;
    float as_float;
    double as_double;
};

static double decode(unsigned type, uint64_t bits) {
    union number number = {bits};
    if (element_size(type) > 2)
        return type == SLOTCOMM_FLOAT ? number.as_float : number.as_double;
    uint64_t rung = bits % HALF_SIGN, top = infinity_bits(type);
    double magnitude = rung > top ? NAN : rung == top ? INFINITY : ladder(type)[rung];
    return bits & HALF_SIGN ? -magnitude : magnitude;
}

static uint64_t encode(unsigned type, double value) {
    if (isnan(value))
        return infinity_bits(type) | 1ULL << (fraction_bits(type) - 1);
    if (type == SLOTCOMM_DOUBLE)
        return (union number){.as_double = value}.bits;
    if (type == SLOTCOMM_FLOAT)
        return read_element(&(float){(float)value}, sizeof(float), 0);
    const double *values = ladder(type), magnitude = signbit(value) ? -value : value;
    uint64_t below = 0, above = infinity_bits(type);
    while (above - below > 1) {
        uint64_t middle = (below + above) / 2;
        *(values[middle] <= magnitude ? &below : &above) = middle;
    }
    double halfway = (values[below] + values[above]) / 2;
    bool up = magnitude > halfway || (magnitude == halfway && below % 2);
    return (up ? above : below) | (signbit(value) ? HALF_SIGN : 0);
}

static uint64_t expected_floating(unsigned type, unsigned operation, uint64_t a, uint64_t b) {
    double x = decode(type, a), y = decode(type, b);
    if (operation == SLOTCOMM_SUM || isnan(x) || isnan(y))
        return encode(type, x + y);
    if (operation == SLOTCOMM_PRODUCT)
        return encode(type, x * y);
    bool less = x < y || (x == y && signbit(x));
    return less == (operation == SLOTCOMM_MIN) ? a : b;
}

static uint64_t expected(unsigned type, unsigned operation, uint64_t a, uint64_t b) {
    if (type >= SLOTCOMM_FLOAT && operation != SLOTCOMM_REPLACE)
        return expected_floating(type, operation, a, b);
    uint64_t bias = type <= SLOTCOMM_INT64 ? sign_bit(type) : 0;
    bool less = (a ^ bias) < (b ^ bias);
    uint64_t results[] = {
        [SLOTCOMM_SUM] = a + b,        [SLOTCOMM_PRODUCT] = a * b, [SLOTCOMM_MIN] = less ? a : b,
        [SLOTCOMM_MAX] = less ? b : a, [SLOTCOMM_REPLACE] = b,     [SLOTCOMM_AND] = a & b,
        [SLOTCOMM_OR] = a | b,         [SLOTCOMM_XOR] = a ^ b,
    };
    return results[operation] & (2 * sign_bit(type) - 1);
}

/* Half of these are zeros, infinities, NaNs, subnormals and the extremes of the integers. */
static uint64_t random_element(unsigned type) {
    uint64_t sign = sign_bit(type), top = type >= SLOTCOMM_FLOAT ? infinity_bits(type) : 3;
    uint64_t edges[] = {0, 1, top - 1, top, top + 1, sign - 1};
    uint64_t choice = next_random() % 12, bits = next_random() & (2 * sign - 1);
    return choice < 6 ? edges[choice] | (bits & sign) : bits;
}

enum layout { APART, ONTO_LEFT, ONTO_RIGHT, SCATTERED, LAYOUTS };

static void check_kernel(const struct element_variant *variant, unsigned type, unsigned operation,
                         enum layout layout, size_t count) {
    enum { MOST = 200, ROOM = MOST * 8, SLACK = 8 };
    char buffers[3][ROOM + SLACK] = {0}, want[ROOM];
    char *left = buffers[0] + next_random() % SLACK, *right = buffers[1] + next_random() % SLACK;
    char *result = layout == APART ? buffers[2] + 1 : layout == ONTO_RIGHT ? right : left;
    size_t size = element_size(type);
    uint64_t places[MOST];
    for (size_t i = 0; i < MOST; i++) {
        memcpy(left + i * size, &(uint64_t){random_element(type)}, size);
        memcpy(right + i * size, &(uint64_t){random_element(type)}, size);
        places[i] = layout == SCATTERED ? next_random() % MOST : i;
    }
    memcpy(want, result, ROOM);
    for (size_t i = 0; i < count; i++) {
        uint64_t a = read_element(layout == SCATTERED ? want : left, size, places[i]);
        uint64_t bits = expected(type, operation, a, read_element(right, size, i));
        memcpy(want + places[i] * size, &bits, size);
    }
    variant->kernels[type][operation](result, left, right, count,
                                      layout == SCATTERED ? places : NULL);
    cr_assert(memcmp(result, want, ROOM) == 0, "%s: %s of %zu %s in layout %d", variant->name,
              element_operator_name(operation), count, element_type_name(type), (int)layout);
}

Test(element, every_variant_matches_a_plain_loop) {
    static const size_t counts[] = {0, 1, 3, 31, 64, 65, 191, 200};
    cr_assert(element_variant(0));
    const struct element_variant *variant;
    for (size_t position = 0; (variant = element_variant(position)); position++)
        for (unsigned type = 0; type < ELEMENT_TYPE_END; type++)
            for (unsigned operation = 0; operation < ELEMENT_OPERATOR_END; operation++)
                for (size_t i = 0;
                     element_fits(type, operation) && i < LAYOUTS * sizeof counts / sizeof *counts;
                     i++)
                    check_kernel(variant, type, operation, i % LAYOUTS, counts[i / LAYOUTS]);
}

static void check_every_half(unsigned type, unsigned operation, const uint16_t *partners) {
    static uint16_t all[HALF_VALUES], want[HALF_VALUES], got[HALF_VALUES];
    for (unsigned i = 0; i < HALF_VALUES; i++) {
        all[i] = i;
        want[i] = expected(type, operation, i, partners[i]);
    }
    const struct element_variant *variant;
    for (size_t position = 0; (variant = element_variant(position)); position++) {
        variant->kernels[type][operation](got, all, partners, HALF_VALUES, NULL);
        unsigned i = 0;
        while (i < HALF_VALUES - 1 && got[i] == want[i])
            i++;
        cr_assert(got[i] == want[i], "%s: %s %s of %#x and %#x is %#x, not %#x", variant->name,
                  element_type_name(type), element_operator_name(operation), i, partners[i], got[i],
                  want[i]);
    }
}

Test(element, every_16_bit_value_converts_exactly_and_rounds_to_nearest) {
    static uint16_t partners[HALF_VALUES];
    for (unsigned type = SLOTCOMM_FP16; type <= SLOTCOMM_BF16; type++) {
        for (unsigned i = 0; i < HALF_VALUES; i++)
            partners[i] = encode(type, 1);
        check_every_half(type, SLOTCOMM_PRODUCT, partners);
        for (unsigned i = 0; i < HALF_VALUES; i++)
            partners[i] = next_random();
        for (unsigned operation = SLOTCOMM_SUM; operation <= SLOTCOMM_MAX; operation++)
            check_every_half(type, operation, partners);
    }
}

Test(element, every_16_bit_tie_rounds_to_even) {
    static uint16_t partners[HALF_VALUES];
    for (unsigned type = SLOTCOMM_FP16; type <= SLOTCOMM_BF16; type++) {
        const double *values = ladder(type);
        /* Half the way to the next value, and just short of and just past that. */
        for (int nudge = -1; nudge <= 1; nudge++) {
            for (unsigned i = 0; i < HALF_VALUES; i++) {
                unsigned rung = i % HALF_SIGN % infinity_bits(type);
                uint64_t half_step = encode(type, (values[rung + 1] - values[rung]) / 2);
                partners[i] = (half_step + nudge) | (i & HALF_SIGN);
            }
            check_every_half(type, SLOTCOMM_SUM, partners);
        }
        /* No sum ties between two subnormals, but halving does. */
        for (unsigned i = 0; i < HALF_VALUES; i++)
            partners[i] = encode(type, 0.5);
        check_every_half(type, SLOTCOMM_PRODUCT, partners);
    }
}

Test(element, combine_and_combine_at_reach_the_kernels) {
    int32_t left[] = {1, 2, 3}, right[] = {10, 20, 30}, result[3];
    element_combine(SLOTCOMM_INT32, SLOTCOMM_PRODUCT, result, left, right, 3);
    element_combine_at(SLOTCOMM_INT32, SLOTCOMM_SUM, result, (uint64_t[]){2, 0, 2}, left, 3);
    cr_assert(result[0] == 12 && result[1] == 40 && result[2] == 94);
}

Test(element, unknown_types_and_bit_operations_on_floats_do_not_fit) {
    static const size_t sizes[] = {0, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 2, 2, 0};
    for (unsigned type = 0; type <= ELEMENT_TYPE_END; type++) {
        cr_assert(element_size(type) == sizes[type]);
        cr_assert((strcmp(element_type_name(type), "unknown") == 0) == !sizes[type]);
        unsigned last = type >= SLOTCOMM_FLOAT ? SLOTCOMM_REPLACE : SLOTCOMM_XOR;
        for (unsigned operation = 0; operation <= ELEMENT_OPERATOR_END; operation++)
            cr_assert(element_fits(type, operation) ==
                      (sizes[type] && operation && operation <= last));
    }
    cr_assert(strcmp(element_operator_name(SLOTCOMM_XOR), "xor") == 0);
    cr_assert(strcmp(element_operator_name(-1U), "unknown") == 0);
}

static void check_atomics(unsigned signed_type, unsigned type) {
    uint64_t old = random_element(type), operand = random_element(type);
    uint64_t guess = next_random() % 2 ? old : random_element(type);
    const uint64_t after[] = {
        [ELEMENT_ATOMIC_LOAD] = old,
        [ELEMENT_ATOMIC_STORE] = operand,
        [ELEMENT_ATOMIC_SWAP] = operand,
        [ELEMENT_ATOMIC_COMPARE_SWAP] = guess == old ? operand : old,
        [ELEMENT_ATOMIC_ADD] = expected(type, SLOTCOMM_SUM, old, operand),
        [ELEMENT_ATOMIC_AND] = old & operand,
        [ELEMENT_ATOMIC_OR] = old | operand,
        [ELEMENT_ATOMIC_XOR] = old ^ operand,
        [ELEMENT_ATOMIC_MIN_SIGNED] = expected(signed_type, SLOTCOMM_MIN, old, operand),
        [ELEMENT_ATOMIC_MAX_SIGNED] = expected(signed_type, SLOTCOMM_MAX, old, operand),
        [ELEMENT_ATOMIC_MIN_UNSIGNED] = expected(type, SLOTCOMM_MIN, old, operand),
        [ELEMENT_ATOMIC_MAX_UNSIGNED] = expected(type, SLOTCOMM_MAX, old, operand),
    };
    size_t width = element_size(type);
    for (unsigned kind = ELEMENT_ATOMIC_LOAD; kind < sizeof after / sizeof *after; kind++) {
        union {
            uint64_t wide;
            uint32_t narrow;
        } word = {old};
        cr_assert(element_atomic_fits(kind, width, (uintptr_t)&word));
        cr_assert(element_atomic(kind, width, &word, operand, guess) == old, "kind %u", kind);
        cr_assert(read_element(&word, sizeof word, 0) == after[kind], "kind %u, width %zu", kind,
                  width);
    }
}

Test(element, atomics_return_the_old_value_and_store_the_new) {
    for (int round = 0; round < 200; round++) {
        check_atomics(SLOTCOMM_INT32, SLOTCOMM_UINT32);
        check_atomics(SLOTCOMM_INT64, SLOTCOMM_UINT64);
    }
}

Test(element, atomics_need_a_known_kind_and_an_aligned_word) {
    cr_assert(!element_atomic_fits(0, 8, 0));
    cr_assert(!element_atomic_fits(ELEMENT_ATOMIC_MAX_UNSIGNED + 1, 8, 0));
    cr_assert(!element_atomic_fits(ELEMENT_ATOMIC_ADD, 2, 0));
    cr_assert(!element_atomic_fits(ELEMENT_ATOMIC_ADD, 8, 4));
}

enum { RACE_ROUNDS = 100000 };

static void *add_and_rewrite(void *word) {
    for (int i = 0; i < RACE_ROUNDS; i++) {
        element_atomic(ELEMENT_ATOMIC_ADD, 8, word, 1, 0);
        element_atomic(ELEMENT_ATOMIC_MAX_SIGNED, 8, word, 0, 0);
    }
    return NULL;
}

Test(element, racing_atomics_lose_no_update) {
    uint64_t word = 0;
    pthread_t other;
    cr_assert(pthread_create(&other, NULL, add_and_rewrite, &word) == 0);
    add_and_rewrite(&word);
    cr_assert(pthread_join(other, NULL) == 0);
    cr_assert(word == 2ULL * RACE_ROUNDS);
}
