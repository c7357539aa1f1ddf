/* Moving and accumulating the elements of patterns. Source and destination each have a cursor, and
 * both advance by the longest stretch that a single loop can handle. Packed bytes are one row. */
#include "proto/element.h"
#include "proto/pattern.h"
#include "proto/pattern_index.h"

#include <string.h>

/* Constant sizes reach the innermost loop through these, which gives each case its own loop. */
#define SPECIALISED static inline __attribute__((always_inline))

enum {
    BULK_BYTES = 64, /* a shorter row is not worth a call */
    BATCH = 256,     /* scattered elements accumulated at a time, from the stack */
};

/* Elements of an array: those that `indices` lists, or else every `stride`th from `start`. */
struct stretch {
    char *array;
    const unsigned char *indices;
    size_t index_size; /* 0 without indices */
    size_t start, stride;
};

struct cursor {
    struct stretch stretch;
    size_t remaining;                           /* in the stretch */
    const struct pattern *pattern;              /* NULL for packed bytes */
    size_t coordinates[PATTERN_MAX_DIMENSIONS]; /* of the current row, on the outer axes */
};

static struct stretch dense(const void *array) {
    return (struct stretch){.array = (char *)array, .stride = 1};
}

static bool is_dense(const struct stretch *stretch) {
    return stretch->stride == 1;
}

SPECIALISED size_t place_of(const struct stretch *stretch, size_t index_size, size_t i) {
    return index_size ? pattern_index(stretch->indices, index_size, i)
                      : stretch->start + i * stretch->stride;
}

static void skip(struct stretch *stretch, size_t count) {
    if (stretch->index_size)
        stretch->indices += count * stretch->index_size;
    else
        stretch->start += count * stretch->stride;
}

/* The pattern, unless it is NULL, has an element `first`. */
static void cursor_init(struct cursor *cursor, const struct pattern *pattern, const void *array,
                        size_t first) {
    *cursor = (struct cursor){.stretch = dense(array), .remaining = SIZE_MAX, .pattern = pattern};
    if (!pattern)
        return;
    struct stretch *stretch = &cursor->stretch;
    stretch->index_size = pattern_index_size(pattern);
    if (stretch->index_size) {
        stretch->indices = (const unsigned char *)(pattern + 1) + first * stretch->index_size;
        stretch->stride = 0;
        return;
    }
    stretch->start = pattern->origin;
    stretch->stride = pattern->axes[0].stride;
    for (unsigned i = 0; first; first /= pattern->axes[i++].count) {
        cursor->coordinates[i] = first % pattern->axes[i].count;
        stretch->start += cursor->coordinates[i] * pattern->axes[i].stride;
    }
    cursor->remaining = pattern->axes[0].count - cursor->coordinates[0];
}

uint64_t pattern_place(const struct pattern *pattern, uint64_t element) {
    struct cursor cursor;
    cursor_init(&cursor, pattern, NULL, element);
    return place_of(&cursor.stretch, cursor.stretch.index_size, 0) * pattern->element_size;
}

/* There is an element after these `count`. */
SPECIALISED void cursor_advance(struct cursor *cursor, size_t count) {
    skip(&cursor->stretch, count);
    cursor->remaining -= count;
    if (cursor->remaining || !cursor->pattern)
        return;
    const struct pattern_axis *axes = cursor->pattern->axes;
    cursor->remaining = axes[0].count;
    for (unsigned i = 1; i < cursor->pattern->axis_count; i++) {
        cursor->stretch.start += axes[i].stride - axes[i - 1].count * axes[i - 1].stride;
        if (++cursor->coordinates[i] < axes[i].count)
            break;
        cursor->coordinates[i] = 0;
    }
}

/* Volatile makes it one load and one store, which the CPU does not tear where they are aligned. */
#define MOVE_WORD(bits, to, from)                                                                  \
    do {                                                                                           \
        typedef uint##bits##_t word __attribute__((aligned(1), may_alias));                        \
        *(volatile word *)(to) = *(const volatile word *)(from);                                   \
    } while (0)

SPECIALISED void move_element(char *to, const char *from, size_t size) {
    if (size == 8)
        MOVE_WORD(64, to, from);
    else if (size == 4)
        MOVE_WORD(32, to, from);
    else if (size == 2)
        MOVE_WORD(16, to, from);
    else
        memmove(to, from, size);
}

/* The stretches are copies, so that the stores cannot force them to be read again. */
SPECIALISED void move_loop(struct stretch to, size_t to_index_size, struct stretch from,
                           size_t from_index_size, size_t size, size_t count) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        move_element(to.array + place_of(&to, to_index_size, i) * size,
                     from.array + place_of(&from, from_index_size, i) * size, size);
}

SPECIALISED void move_by_source(const struct stretch *to, size_t to_index_size,
                                const struct stretch *from, size_t size, size_t count) {
    if (to_index_size && to->indices == from->indices) { /* one load serves both sides */
        struct stretch twin = *to;
        twin.array = from->array;
        move_loop(*to, to_index_size, twin, to_index_size, size, count);
    } else if (from->index_size == 4) {
        move_loop(*to, to_index_size, *from, 4, size, count);
    } else if (from->index_size == 8) {
        move_loop(*to, to_index_size, *from, 8, size, count);
    } else {
        move_loop(*to, to_index_size, *from, 0, size, count);
    }
}

SPECIALISED void move_by_destination(const struct stretch *to, const struct stretch *from,
                                     size_t size, size_t count) {
    if (to->index_size == 4)
        move_by_source(to, 4, from, size, count);
    else if (to->index_size == 8)
        move_by_source(to, 8, from, size, count);
    else
        move_by_source(to, 0, from, size, count);
}

/* memmove may work byte by byte, while the replacing kernels move whole elements. */
static void move_row(char *to, const char *from, size_t size, size_t count) {
    if (size == 2 || size == 4 || size == 8)
        element_combine(element_unsigned(size), SLOTCOMM_REPLACE, to, from, from, count);
    else
        memmove(to, from, size * count);
}

static void move(const struct stretch *to, const struct stretch *from, size_t size, size_t count) {
    if (is_dense(to) && is_dense(from) && size * count >= BULK_BYTES)
        move_row(to->array + to->start * size, from->array + from->start * size, size, count);
    else if (size == 8)
        move_by_destination(to, from, 8, count);
    else if (size == 4)
        move_by_destination(to, from, 4, count);
    else if (size == 2)
        move_by_destination(to, from, 2, count);
    else if (size == 1)
        move_by_destination(to, from, 1, count);
    else if (size == 16)
        move_by_destination(to, from, 16, count);
    else
        move_loop(*to, to->index_size, *from, from->index_size, size, count);
}

/* Unless both sides are dense, `count` is at most BATCH. */
static void combine(unsigned type, unsigned operation, const struct stretch *to,
                    const struct stretch *from, size_t size, size_t count) {
    uint64_t gathered[BATCH], places[BATCH];
    const void *operands = from->array + from->start * size;
    if (!is_dense(from)) {
        struct stretch buffer = dense(gathered);
        move(&buffer, from, size, count);
        operands = gathered;
    }
    if (is_dense(to)) {
        char *row = to->array + to->start * size;
        element_combine(type, operation, row, row, operands, count);
        return;
    }
    for (size_t i = 0; i < count; i++)
        places[i] = place_of(to, to->index_size, i);
    element_combine_at(type, operation, to->array, places, operands, count);
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

/* A NULL pattern stands for packed bytes. Replacing needs no type. */
static void transfer(unsigned type, unsigned operation, size_t size, const struct pattern *to,
                     void *to_array, const struct pattern *from, const void *from_array,
                     size_t first, size_t count) {
    if (count == 0)
        return;
    struct cursor target, source;
    cursor_init(&target, to, to_array, first);
    cursor_init(&source, from, from_array, first);
    bool rows = is_dense(&target.stretch) && is_dense(&source.stretch);
    size_t longest = operation == SLOTCOMM_REPLACE || rows ? SIZE_MAX : BATCH;
    for (;;) {
        size_t step = least(least(count, longest), least(target.remaining, source.remaining));
        if (operation == SLOTCOMM_REPLACE)
            move(&target.stretch, &source.stretch, size, step);
        else
            combine(type, operation, &target.stretch, &source.stretch, size, step);
        count -= step;
        if (count == 0)
            return;
        cursor_advance(&target, step);
        cursor_advance(&source, step);
    }
}

void pattern_pack(void *packed, const struct pattern *from, const void *from_array, size_t first,
                  size_t count) {
    transfer(0, SLOTCOMM_REPLACE, from->element_size, NULL, packed, from, from_array, first, count);
}

void pattern_unpack(const struct pattern *to, void *to_array, const void *packed, size_t first,
                    size_t count) {
    transfer(0, SLOTCOMM_REPLACE, to->element_size, to, to_array, NULL, packed, first, count);
}

void pattern_copy(const struct pattern *to, void *to_array, const struct pattern *from,
                  const void *from_array, size_t first, size_t count) {
    transfer(0, SLOTCOMM_REPLACE, to->element_size, to, to_array, from, from_array, first, count);
}

void pattern_accumulate(unsigned type, unsigned operation, const struct pattern *to, void *to_array,
                        const struct pattern *from, const void *from_array, size_t first,
                        size_t count) {
    transfer(type, operation, to->element_size, to, to_array, from, from_array, first, count);
}
