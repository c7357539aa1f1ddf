/* Patterns against plain loops over the indices that they stand for. */
#include "proto/element.h"
#include "proto/pattern.h"

#include <criterion/criterion.h>
#include <string.h>

enum { MOST_ELEMENTS = 2048, LARGEST_ELEMENT = 24, ROOM = MOST_ELEMENTS * LARGEST_ELEMENT + 8 };

struct sample {
    union {
        struct pattern pattern;
        unsigned char bytes[sizeof(struct pattern) + MOST_ELEMENTS * sizeof(uint64_t)];
    };
    uint64_t places[MOST_ELEMENTS];
    size_t count;
};

static char why[PATTERN_WHY_SIZE];

static size_t below(size_t limit) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return limit ? (state >> 32) % limit : 0;
}

static int random_block(struct sample *sample, size_t size) {
    size_t shape[PATTERN_MAX_DIMENSIONS], starts[PATTERN_MAX_DIMENSIONS],
        counts[PATTERN_MAX_DIMENSIONS];
    size_t dimensions = 1 + below(PATTERN_MAX_DIMENSIONS), total = 1;
    for (size_t d = 0; d < dimensions; d++) {
        size_t longest = dimensions < 3   ? 400
                         : dimensions < 5 ? 9
                                          : 3,
               room = MOST_ELEMENTS / total;
        shape[d] = 1 + below(longest < room ? longest : room);
        counts[d] = shape[d] - (below(2) ? below(shape[d]) : 0);
        starts[d] = below(shape[d] - counts[d] + 1);
        total *= shape[d];
    }
    sample->count = 0;
    for (size_t place = 0; place < total; place++) {
        bool inside = true;
        for (size_t d = dimensions, rest = place; d-- > 0; rest /= shape[d])
            inside &= rest % shape[d] - starts[d] < counts[d];
        if (inside)
            sample->places[sample->count++] = place;
    }
    return pattern_init_block(&sample->pattern, size, dimensions, shape, starts, counts, why);
}

static int random_list_or_range(struct sample *sample, size_t size) {
    uint32_t narrow[MOST_ELEMENTS];
    size_t kind = below(3), start = below(100), count = sample->count = below(700);
    for (size_t i = 0; i < count; i++)
        sample->places[i] = narrow[i] = kind ? below(MOST_ELEMENTS) : start + i;
    if (kind == 0)
        return pattern_init_contiguous(&sample->pattern, size, start, count, why);
    const void *indices = kind == 1 ? (void *)narrow : (void *)sample->places;
    return pattern_init_list(&sample->pattern, size, indices, 4 * kind, count, why);
}

static void random_sample(struct sample *sample, size_t size) {
    cr_assert((below(2) ? random_block : random_list_or_range)(sample, size) == 0, "%s", why);
}

/* The bytes around the elements are compared too, so a stray write shows. */
static void check_transfer(unsigned type, unsigned operation, size_t size) {
    static struct sample target, other;
    static char source[ROOM], before[ROOM], want[ROOM], got[ROOM], packed[ROOM], want_packed[ROOM];
    random_sample(&target, size);
    random_sample(&other, size);
    const struct sample *origin = below(4) ? &other : &target;
    const struct pattern *to = &target.pattern, *from = &origin->pattern;
    size_t common = target.count < origin->count ? target.count : origin->count;
    size_t first = below(2) ? below(common + 1) : 0;
    size_t count = below(2) ? below(common - first + 1) : common - first;
    size_t shift = below(8), used = MOST_ELEMENTS * size + 8;
    for (size_t i = 0; i < used; i++) {
        source[i] = (char)below(256);
        before[i] = want[i] = packed[i] = want_packed[i] = (char)below(256);
    }
    const char *from_array = source + below(8);
    for (size_t i = 0; i < count; i++) {
        const char *element = from_array + origin->places[first + i] * size;
        char *destination = want + shift + target.places[first + i] * size;
        memcpy(want_packed + i * size, element, size);
        if (type)
            element_combine(type, operation, destination, destination, element, 1);
        else
            memcpy(destination, element, size);
    }

    pattern_pack(packed, from, from_array, first, count);
    cr_assert(memcmp(packed, want_packed, used) == 0, "packing kind %u", from->kind);
    for (int direct = 0; direct < 2; direct++) {
        memcpy(got, before, used);
        if (type && direct)
            pattern_accumulate(type, operation, to, got + shift, from, from_array, first, count);
        else if (type)
            pattern_accumulate(type, operation, to, got + shift, NULL, packed, first, count);
        else if (direct)
            pattern_copy(to, got + shift, from, from_array, first, count);
        else
            pattern_unpack(to, got + shift, packed, first, count);
        cr_assert(memcmp(got, want, used) == 0, "kind %u from %u, size %zu, direct %d", to->kind,
                  from->kind, size, direct);
    }
}

Test(pattern, pack_unpack_and_copy_match_a_plain_loop) {
    static const size_t sizes[] = {1, 2, 3, 4, 8, 16, LARGEST_ELEMENT};
    for (size_t round = 0; round < 1500; round++)
        check_transfer(0, 0, sizes[round % (sizeof sizes / sizeof *sizes)]);
}

Test(pattern, accumulate_matches_a_plain_loop_where_indices_repeat) {
    for (int round = 0; round < 2000; round++) {
        unsigned type = 1 + below(SLOTCOMM_BF16), operation = 1 + below(SLOTCOMM_XOR);
        if (element_fits(type, operation))
            check_transfer(type, operation, element_size(type));
    }
}

Test(pattern, count_and_extent_are_exact) {
    static struct sample sample;
    const struct pattern *pattern = &sample.pattern;
    for (int round = 0; round < 1000; round++) {
        size_t size = 1 + below(LARGEST_ELEMENT), end = 0;
        random_sample(&sample, size);
        for (size_t i = 0; i < sample.count; i++)
            end = sample.places[i] < end ? end : sample.places[i] + 1;
        cr_assert(pattern->count == sample.count && pattern->extent == end * size);
        cr_assert(pattern_validate(pattern, pattern_bytes(pattern), why) == 0, "%s", why);
        cr_assert(pattern_check_bounds(pattern, end * size, why) == 0);
        cr_assert(!end || pattern_check_bounds(pattern, end * size - 1, why) == SLOTCOMM_ERANGE);
        cr_assert(pattern_has_run(pattern, 0, sample.count));
        cr_assert(!pattern_has_run(pattern, 1, sample.count) &&
                  !pattern_has_run(pattern, 1, -1ULL));
    }
}

#define SIZES(...) ((size_t[]){__VA_ARGS__})

Test(pattern, dimensions_that_lie_end_to_end_fold) {
    struct pattern block;
    const size_t shape[] = {4, 5, 6}, starts[] = {1, 0, 0};
    cr_assert(pattern_init_block(&block, 8, 3, shape, starts, SIZES(2, 5, 6), why) == 0);
    cr_assert(block.kind == PATTERN_CONTIGUOUS && block.origin == 30 && block.count == 60);
    cr_assert(pattern_init_block(&block, 8, 3, shape, starts, SIZES(2, 5, 1), why) == 0);
    cr_assert(block.axis_count == 1 && block.axes[0].count == 10 && block.axes[0].stride == 6);
    cr_assert(pattern_init_block(&block, 8, 3, shape, starts, SIZES(2, 0, 3), why) == 0);
    cr_assert(block.count == 0 && block.extent == 0);
}

Test(pattern, a_block_may_need_all_eight_axes) {
    static uint16_t array[6561];
    uint16_t packed[256];
    struct pattern block;
    for (unsigned i = 0; i < sizeof array / sizeof *array; i++)
        array[i] = i;
    cr_assert(pattern_init_block(&block, 2, 8, SIZES(3, 3, 3, 3, 3, 3, 3, 3), (size_t[8]){0},
                                 SIZES(2, 2, 2, 2, 2, 2, 2, 2), why) == 0);
    cr_assert(block.axis_count == 8 && block.count == 256);
    pattern_pack(packed, &block, array, 0, 256);
    for (unsigned i = 0; i < 256; i++) {
        unsigned place = 0; /* the binary digits of i, read in base 3 */
        for (int digit = 7; digit >= 0; digit--)
            place = 3 * place + (i >> digit & 1);
        cr_assert(packed[i] == place);
    }
}

static void assert_refused(int result, int code, const char *words) {
    cr_assert(result == code && strstr(why, words), "got %d, \"%s\", not \"%s\"", result, why,
              words);
}

Test(pattern, a_bad_description_names_its_fault) {
    static struct sample sample;
    struct pattern *p = &sample.pattern;
    const size_t zeros[] = {0, 0}, ones[] = {1, 1}, huge = SIZE_MAX / 4;
    const uint64_t indices[] = {3, 9, UINT64_MAX};
    assert_refused(pattern_init_contiguous(p, 0, 0, 1, why), SLOTCOMM_EINVAL, "element size");
    assert_refused(pattern_init_contiguous(p, 8, 0, huge, why), SLOTCOMM_ERANGE, "overflow");
    assert_refused(pattern_init_contiguous(p, 1, SIZE_MAX, 2, why), SLOTCOMM_ERANGE, "overflow");
    assert_refused(pattern_init_list(p, 8, indices, 2, 1, why), SLOTCOMM_EINVAL, "not 2");
    assert_refused(pattern_init_list(p, 8, NULL, 8, 1, why), SLOTCOMM_EINVAL, "NULL");
    assert_refused(pattern_init_list(p, 8, indices, 8, huge, why), SLOTCOMM_ERANGE, "overflow");
    assert_refused(pattern_init_list(p, 1, indices, 8, 3, why), SLOTCOMM_ERANGE, "position 2");
    cr_assert(pattern_init_list(p, 8, indices, 8, 2, why) == 0);
    assert_refused(pattern_check_bounds(p, 79, why), SLOTCOMM_ERANGE, "index 9 at position 1");
    assert_refused(pattern_init_block(p, 8, 0, ones, zeros, ones, why), SLOTCOMM_EINVAL, "not 0");
    assert_refused(pattern_init_block(p, 8, 9, ones, zeros, ones, why), SLOTCOMM_EINVAL, "not 9");
    assert_refused(pattern_init_block(p, 8, 2, ones, NULL, ones, why), SLOTCOMM_EINVAL, "NULL");
    assert_refused(pattern_init_block(p, 8, 2, SIZES(4, 4), ones, SIZES(1, SIZE_MAX), why),
                   SLOTCOMM_ERANGE, "dimension 1");
    assert_refused(pattern_init_block(p, 8, 2, SIZES(huge, 4), zeros, ones, why), SLOTCOMM_ERANGE,
                   "dimension 0");
}

Test(pattern, a_received_block_cannot_lie_about_its_size_or_work) {
    struct pattern block = {.kind = PATTERN_BLOCK,
                            .axis_count = 2,
                            .element_size = 1,
                            .count = 16,
                            .extent = 16,
                            .axes = {{4, 1}, {4, 4}}};
    cr_assert(pattern_validate(&block, sizeof block, why) == 0);
    assert_refused(pattern_validate(&block, sizeof block - 1, why), SLOTCOMM_EINVAL, "cut short");
    assert_refused(pattern_validate(&block, sizeof block + 8, why), SLOTCOMM_EINVAL,
                   "do not match");
    block.axes[1].stride = 0;
    block.extent = 4;
    assert_refused(pattern_validate(&block, sizeof block, why), SLOTCOMM_EINVAL, "overlaps");
    block.axes[1].stride = 1ULL << 63;
    assert_refused(pattern_validate(&block, sizeof block, why), SLOTCOMM_ERANGE, "overflows");
    struct pattern list = {.kind = PATTERN_LIST64, .element_size = 1, .count = 1ULL << 61};
    assert_refused(pattern_validate(&list, sizeof list, why), SLOTCOMM_EINVAL, "do not match");
}

Test(pattern, a_damaged_pattern_is_refused_or_stays_within_its_extent) {
    static struct sample sample;
    static char array[ROOM], ones[ROOM];
    const struct pattern *pattern = &sample.pattern;
    int refused = 0, accepted = 0;
    memset(ones, 1, sizeof ones);
    for (int round = 0; round < 4000; round++) {
        random_sample(&sample, 1 + below(4));
        size_t size = pattern_bytes(pattern);
        for (size_t flips = 1 + below(2); flips > 0; flips--)
            sample.bytes[below(below(2) ? size : 72)] ^= 1U << below(8);
        if (pattern_validate(pattern, size, why) || pattern_check_bounds(pattern, ROOM - 1, why)) {
            refused++;
            continue;
        }
        accepted++;
        memset(array, 0, sizeof array);
        pattern_unpack(pattern, array, ones, 0, pattern->count);
        cr_assert(!memchr(array + pattern->extent, 1, ROOM - pattern->extent));
    }
    cr_assert(refused > 100 && accepted > 100);
}
