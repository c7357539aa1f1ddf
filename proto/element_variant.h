/* A variant is the whole set of element kernels, compiled for one instruction set. */
#ifndef PROTO_ELEMENT_VARIANT_H
#define PROTO_ELEMENT_VARIANT_H

#include "proto/element.h"

enum { ELEMENT_TYPE_END = SLOTCOMM_BF16 + 1, ELEMENT_OPERATOR_END = SLOTCOMM_XOR + 1 };

/* Unless `places` is NULL, it says which element of `result` and `left` each of `right` meets. */
typedef void element_kernel(void *result, const void *left, const void *right, size_t count,
                            const uint64_t *places);

struct element_variant {
    const char *name;
    bool (*runs_here)(void); /* NULL if every CPU of the architecture runs it */
    element_kernel *kernels[ELEMENT_TYPE_END][ELEMENT_OPERATOR_END]; /* NULL for a misfit */
};

extern const struct element_variant element_baseline, element_avx2, element_avx512, element_neon;

/* The variants that this CPU runs, from the fastest at 0; NULL after the last. */
const struct element_variant *element_variant(size_t position);

#endif
