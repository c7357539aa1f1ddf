/* Building and checking patterns. Built and received ones pass through the same `measure`. */
#include "proto/pattern.h"
#include "proto/pattern_index.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 3))) static void explain(char *why, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(why, PATTERN_WHY_SIZE, format, arguments);
    va_end(arguments);
}

#define REFUSE(code, why, ...) (explain(why, __VA_ARGS__), code)

/* Gives the elements up to and including the highest index, if all are below `limit`. */
static int measure_list(const struct pattern *pattern, uint64_t limit, uint64_t *span, char *why) {
    size_t index_size = pattern_index_size(pattern);
    uint64_t end = 0;
    for (size_t i = 0; i < pattern->count; i++) {
        uint64_t index = pattern_index(pattern + 1, index_size, i);
        if (index >= limit)
            return REFUSE(SLOTCOMM_ERANGE, why,
                          "index %" PRIu64 " at position %zu of the list is out of range: there is "
                          "room for %" PRIu64 " elements of %" PRIu64 " bytes",
                          index, i, limit, pattern->element_size);
        end = index < end ? end : index + 1;
    }
    *span = end;
    return 0;
}

/* Each axis must step over the ones inside it. Then a block repeats no element, and a few bytes
 * from a client cannot ask for more work than the size of its array. */
static int measure_axes(const struct pattern *pattern, uint64_t limit, uint64_t *span, char *why) {
    uint64_t count = 1, inner = 1, reach;
    for (unsigned i = 0; i < pattern->axis_count; i++) {
        struct pattern_axis axis = pattern->axes[i];
        if (axis.stride < inner)
            return REFUSE(SLOTCOMM_EINVAL, why, "axis %u of the pattern overlaps itself", i);
        if (__builtin_mul_overflow(axis.count ? axis.count - 1 : 0, axis.stride, &reach) ||
            __builtin_add_overflow(inner, reach, &inner))
            return REFUSE(SLOTCOMM_ERANGE, why, "axis %u of the pattern overflows", i);
        count *= axis.count; /* at most `inner` */
    }
    if (count != pattern->count)
        return REFUSE(SLOTCOMM_EINVAL, why, "the pattern's count does not match its axes");
    if (pattern->origin > limit || (count && inner > limit - pattern->origin))
        return REFUSE(SLOTCOMM_ERANGE, why,
                      "%" PRIu64 " elements from index %" PRIu64 " overflow the address space",
                      count, pattern->origin);
    *span = count ? pattern->origin + inner : 0;
    return 0;
}

static int measure(const struct pattern *pattern, uint64_t *extent, char *why) {
    if (pattern->element_size == 0)
        return REFUSE(SLOTCOMM_EINVAL, why, "the element size is 0; it must be at least 1 byte");
    uint64_t limit = PTRDIFF_MAX / pattern->element_size, span = 0;
    if (pattern->count > limit)
        return REFUSE(SLOTCOMM_ERANGE, why,
                      "%" PRIu64 " elements of %" PRIu64 " bytes overflow the address space",
                      pattern->count, pattern->element_size);
    int error = pattern_index_size(pattern) ? measure_list(pattern, limit, &span, why)
                                            : measure_axes(pattern, limit, &span, why);
    *extent = span * pattern->element_size;
    return error;
}

int pattern_init_contiguous(struct pattern *pattern, size_t element_size, size_t start,
                            size_t count, char *why) {
    *pattern = (struct pattern){.kind = PATTERN_CONTIGUOUS,
                                .axis_count = 1,
                                .element_size = element_size,
                                .count = count,
                                .origin = count ? start : 0,
                                .axes = {{count, 1}}};
    return measure(pattern, &pattern->extent, why);
}

int pattern_init_strided(struct pattern *pattern, size_t element_size, size_t stride, size_t count,
                         char *why) {
    if (stride == 0)
        return REFUSE(SLOTCOMM_EINVAL, why, "a stride is 0; it counts elements, and 1 is dense");
    *pattern = (struct pattern){.kind = PATTERN_BLOCK,
                                .axis_count = 1,
                                .element_size = element_size,
                                .count = count,
                                .axes = {{count, stride}}};
    return measure(pattern, &pattern->extent, why);
}

size_t pattern_list_bytes(size_t index_size, size_t count) {
    size_t bytes;
    if (__builtin_mul_overflow(index_size, count, &bytes) ||
        bytes > PTRDIFF_MAX - sizeof(struct pattern))
        return 0;
    return sizeof(struct pattern) + bytes;
}

int pattern_init_list(struct pattern *pattern, size_t element_size, const void *indices,
                      size_t index_size, size_t count, char *why) {
    if (index_size != 4 && index_size != 8)
        return REFUSE(SLOTCOMM_EINVAL, why, "an index has 4 or 8 bytes, not %zu", index_size);
    if (!pattern_list_bytes(index_size, count))
        return REFUSE(SLOTCOMM_ERANGE, why, "%zu indices overflow the address space", count);
    if (count && !indices)
        return REFUSE(SLOTCOMM_EINVAL, why, "the list of %zu indices is NULL", count);
    *pattern = (struct pattern){.kind = index_size == 4 ? PATTERN_LIST32 : PATTERN_LIST64,
                                .element_size = element_size,
                                .count = count};
    if (count)
        memcpy(pattern + 1, indices, count * index_size);
    return measure(pattern, &pattern->extent, why);
}

static void add_outer_axis(struct pattern *pattern, uint64_t count, uint64_t stride) {
    pattern->count *= count;
    if (count == 1)
        return;
    struct pattern_axis *inner =
        pattern->axis_count ? &pattern->axes[pattern->axis_count - 1] : NULL;
    if (inner && inner->count * inner->stride == stride)
        inner->count *= count;
    else
        pattern->axes[pattern->axis_count++] = (struct pattern_axis){count, stride};
}

int pattern_init_block(struct pattern *pattern, size_t element_size, size_t dimensions,
                       const size_t *shape, const size_t *starts, const size_t *counts, char *why) {
    if (dimensions < 1 || dimensions > PATTERN_MAX_DIMENSIONS)
        return REFUSE(SLOTCOMM_EINVAL, why, "a block has 1 to %d dimensions, not %zu",
                      PATTERN_MAX_DIMENSIONS, dimensions);
    if (!shape || !starts || !counts)
        return REFUSE(SLOTCOMM_EINVAL, why, "a block's shape, starts and counts must not be NULL");
    *pattern = (struct pattern){.kind = PATTERN_BLOCK, .element_size = element_size, .count = 1};
    size_t stride = 1, array_size = element_size;
    for (size_t d = dimensions; d-- > 0; stride *= shape[d]) {
        if (starts[d] > shape[d] || counts[d] > shape[d] - starts[d])
            return REFUSE(SLOTCOMM_ERANGE, why,
                          "dimension %zu has %zu elements, but the block takes %zu from index %zu",
                          d, shape[d], counts[d], starts[d]);
        if (__builtin_mul_overflow(array_size, shape[d], &array_size) || array_size > PTRDIFF_MAX)
            return REFUSE(SLOTCOMM_ERANGE, why,
                          "dimension %zu, of %zu elements, makes the array's size overflow", d,
                          shape[d]);
        pattern->origin += starts[d] * stride;
        add_outer_axis(pattern, counts[d], stride);
    }
    if (pattern->count <= 1 || (pattern->axis_count == 1 && pattern->axes[0].stride == 1))
        return pattern_init_contiguous(pattern, element_size, pattern->origin, pattern->count, why);
    return measure(pattern, &pattern->extent, why);
}

static bool header_fits_kind(const struct pattern *pattern) {
    switch (pattern->kind) {
    case PATTERN_CONTIGUOUS:
        return pattern->axis_count == 1 && pattern->axes[0].stride == 1;
    case PATTERN_BLOCK:
        return pattern->axis_count >= 1 && pattern->axis_count <= PATTERN_MAX_DIMENSIONS;
    default:
        return pattern_index_size(pattern) && pattern->axis_count == 0 && pattern->origin == 0;
    }
}

int pattern_validate(const void *bytes, size_t size, char *why) {
    if (size < sizeof(struct pattern) || (uintptr_t)bytes % _Alignof(struct pattern))
        return REFUSE(SLOTCOMM_EINVAL, why, "the pattern's header is cut short or misaligned");
    const struct pattern *pattern = bytes;
    if (!header_fits_kind(pattern))
        return REFUSE(SLOTCOMM_EINVAL, why,
                      "the header of a pattern of kind %" PRIu32 " is malformed", pattern->kind);
    if (size != pattern_list_bytes(pattern_index_size(pattern), pattern->count))
        return REFUSE(SLOTCOMM_EINVAL, why, "the pattern's %zu bytes do not match its header",
                      size);
    uint64_t extent = 0;
    int error = measure(pattern, &extent, why);
    if (!error && extent != pattern->extent)
        return REFUSE(SLOTCOMM_EINVAL, why, "the pattern's extent does not match its elements");
    return error;
}

int pattern_explain_bounds(const struct pattern *pattern, size_t array_size, char *why) {
    uint64_t span;
    if (pattern_index_size(pattern))
        return measure_list(pattern, array_size / pattern->element_size, &span, why);
    return REFUSE(SLOTCOMM_ERANGE, why,
                  "the pattern's last element ends at byte %" PRIu64 ", but there are only %zu",
                  pattern->extent, array_size);
}
