/* A pattern says which elements of an array a transfer touches, and in which order. It is one
 * pointer-free block of pattern_bytes() bytes, so it can be sent to another process as it is.
 *
 * A pattern is checked once, when it is built or arrives. After that, comparing its extent with the
 * array's size is all the checking that a transfer needs. */
#ifndef PROTO_PATTERN_H
#define PROTO_PATTERN_H

#include <slotcomm/base.h>

enum { PATTERN_MAX_DIMENSIONS = 8, PATTERN_WHY_SIZE = 200 };

enum pattern_kind { PATTERN_CONTIGUOUS = 1, PATTERN_BLOCK, PATTERN_LIST32, PATTERN_LIST64 };

struct pattern_axis {
    uint64_t count;
    uint64_t stride; /* in elements */
};

/* All there is of a range or a block. A list's indices, unsigned and in elements, follow it. */
struct pattern {
    uint32_t kind;
    uint32_t axis_count; /* 0 for a list, 1 if contiguous */
    uint64_t element_size;
    uint64_t count;  /* of elements; multiplying by element_size does not overflow */
    uint64_t extent; /* bytes from the array's start to the end of the furthest element */
    uint64_t origin; /* the index of the first element; 0 for a list */
    struct pattern_axis axes[PATTERN_MAX_DIMENSIONS]; /* the fastest-varying first */
};

_Static_assert(sizeof(struct pattern) == 168, "processes exchange this layout");

/* The bytes of one index; 0 unless the pattern is a list. */
static inline size_t pattern_index_size(const struct pattern *pattern) {
    return pattern->kind == PATTERN_LIST32 ? 4 : pattern->kind == PATTERN_LIST64 ? 8 : 0;
}

static inline size_t pattern_bytes(const struct pattern *pattern) {
    return sizeof *pattern + pattern->count * pattern_index_size(pattern);
}

/* The room that pattern_init_list needs at `pattern`; 0 if that overflows. */
size_t pattern_list_bytes(size_t index_size, size_t count);

/* Building and checking. These return 0, or else SLOTCOMM_EINVAL or SLOTCOMM_ERANGE with a sentence
 * in `why`, which holds PATTERN_WHY_SIZE bytes. */

int pattern_init_contiguous(struct pattern *pattern, size_t element_size, size_t start,
                            size_t count, char *why);

/* Every `stride`th element from the first. */
int pattern_init_strided(struct pattern *pattern, size_t element_size, size_t stride, size_t count,
                         char *why);

/* Copies the indices, which are 4 or 8 bytes each and may repeat. */
int pattern_init_list(struct pattern *pattern, size_t element_size, const void *indices,
                      size_t index_size, size_t count, char *why);

/* In each dimension d of a row-major array of `shape`, takes counts[d] elements from starts[d].
 * Dimensions that lie end to end are folded, so the result may be PATTERN_CONTIGUOUS. */
int pattern_init_block(struct pattern *pattern, size_t element_size, size_t dimensions,
                       const size_t *shape, const size_t *starts, const size_t *counts, char *why);

/* Checks `size` untrusted bytes, which must first be copied to where the sender cannot write. */
int pattern_validate(const void *bytes, size_t size, char *why);

/* The failure of pattern_check_bounds, which names a list's first index out of range. */
int pattern_explain_bounds(const struct pattern *pattern, size_t array_size, char *why);

/* Checks that every element lies within an array of `array_size` bytes. */
static inline int pattern_check_bounds(const struct pattern *pattern, size_t array_size,
                                       char *why) {
    return pattern->extent <= array_size ? 0 : pattern_explain_bounds(pattern, array_size, why);
}

static inline bool pattern_has_run(const struct pattern *pattern, uint64_t first, uint64_t count) {
    return first <= pattern->count && count <= pattern->count - first;
}

/* The offset in bytes of an element that the pattern has. */
uint64_t pattern_place(const struct pattern *pattern, uint64_t element);

/* Transfers. Each takes the run of elements [first, first + count) in order, and checks nothing:
 * its patterns have that run, lie within their arrays and agree on the element size. `packed` holds
 * the run alone. Nothing needs to be aligned, but an aligned element of 1, 2, 4 or 8 bytes is never
 * torn. Where source and destination elements overlap, the values written are unspecified. */

void pattern_pack(void *packed, const struct pattern *from, const void *from_array, size_t first,
                  size_t count);
void pattern_unpack(const struct pattern *to, void *to_array, const void *packed, size_t first,
                    size_t count);
void pattern_copy(const struct pattern *to, void *to_array, const struct pattern *from,
                  const void *from_array, size_t first, size_t count);

/* As element_combine with the destination on the left, once for each time that an index occurs.
 * The type fits the operation and has the patterns' element size; replacing needs none. A NULL
 * `from` stands for packed bytes. The caller excludes others. */
void pattern_accumulate(unsigned type, unsigned operation, const struct pattern *to, void *to_array,
                        const struct pattern *from, const void *from_array, size_t first,
                        size_t count);

#endif
