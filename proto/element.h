/* Arithmetic on arrays of typed elements, with the results that <slotcomm/element.h> promises.
 * Types and operations are plain numbers here, because they also arrive from other processes. */
#ifndef PROTO_ELEMENT_H
#define PROTO_ELEMENT_H

#include <slotcomm/element.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* 0 for an unknown type. */
size_t element_size(unsigned type);

/* Lower-case names for messages, or "unknown". */
const char *element_type_name(unsigned type);
const char *element_operator_name(unsigned operation);

/* Whether both are known and go together, which the functions below take for granted. */
bool element_fits(unsigned type, unsigned operation);

/* result[i] = left[i] OPERATION right[i]; replacing gives right[i]. `result` is exactly `left`,
 * exactly `right`, or apart from both. No pointer needs to be aligned. */
void element_combine(unsigned type, unsigned operation, void *result, const void *left,
                     const void *right, size_t count);

/* array[places[i]] = array[places[i]] OPERATION operands[i], in order, so places may repeat. */
void element_combine_at(unsigned type, unsigned operation, void *array, const uint64_t *places,
                        const void *operands, size_t count);

/* Writes `count` copies of a value of 1, 2, 4 or 8 bytes, and tears none that is aligned. */
void element_fill(void *array, const void *value, size_t size, size_t count);

/* The unsigned integer of 1, 2, 4 or 8 bytes. */
static inline unsigned element_unsigned(size_t size) {
    return SLOTCOMM_UINT8 + (unsigned)__builtin_ctzl(size);
}

#endif
