/* What is known about each type and operator, and the choice of kernels for this CPU. */
#include "proto/element_variant.h"

#include <stdatomic.h>
#include <string.h>

static const struct {
    const char *name;
    size_t size;
} types[ELEMENT_TYPE_END] = {
    {"unknown", 0},
    [SLOTCOMM_INT8] = {"int8", 1},
    [SLOTCOMM_INT16] = {"int16", 2},
    [SLOTCOMM_INT32] = {"int32", 4},
    [SLOTCOMM_INT64] = {"int64", 8},
    [SLOTCOMM_UINT8] = {"uint8", 1},
    [SLOTCOMM_UINT16] = {"uint16", 2},
    [SLOTCOMM_UINT32] = {"uint32", 4},
    [SLOTCOMM_UINT64] = {"uint64", 8},
    [SLOTCOMM_FLOAT] = {"float", 4},
    [SLOTCOMM_DOUBLE] = {"double", 8},
    [SLOTCOMM_FP16] = {"fp16", 2},
    [SLOTCOMM_BF16] = {"bf16", 2},
};

static const char *const operator_names[ELEMENT_OPERATOR_END] = {
    [0] = "unknown",        [SLOTCOMM_SUM] = "sum", [SLOTCOMM_PRODUCT] = "product",
    [SLOTCOMM_MIN] = "min", [SLOTCOMM_MAX] = "max", [SLOTCOMM_REPLACE] = "replace",
    [SLOTCOMM_AND] = "and", [SLOTCOMM_OR] = "or",   [SLOTCOMM_XOR] = "xor",
};

size_t element_size(unsigned type) {
    return types[type < ELEMENT_TYPE_END ? type : 0].size;
}

const char *element_type_name(unsigned type) {
    return types[type < ELEMENT_TYPE_END ? type : 0].name;
}

const char *element_operator_name(unsigned operation) {
    return operator_names[operation < ELEMENT_OPERATOR_END ? operation : 0];
}

bool element_fits(unsigned type, unsigned operation) {
    return type < ELEMENT_TYPE_END && operation < ELEMENT_OPERATOR_END &&
           element_baseline.kernels[type][operation];
}

const struct element_variant *element_variant(size_t position) {
    static const struct element_variant *const fastest_first[] = {
#if defined(__x86_64__)
        &element_avx512,
        &element_avx2,
#elif defined(__aarch64__)
        &element_neon,
#endif
        &element_baseline,
        NULL,
    };
    const struct element_variant *const *variant = fastest_first;
    for (; *variant; variant++)
        if ((!(*variant)->runs_here || (*variant)->runs_here()) && position-- == 0)
            break;
    return *variant;
}

/* Chosen at first use: an ifunc resolver would run before a sanitizer's runtime is ready. */
static element_kernel *fastest_kernel(unsigned type, unsigned operation) {
    static const struct element_variant *_Atomic chosen;
    /* Relaxed: variants are constant, and threads that race here all store the same one. */
    const struct element_variant *variant = atomic_load_explicit(&chosen, memory_order_relaxed);
    if (__builtin_expect(!variant, 0)) {
        variant = element_variant(0);
        atomic_store_explicit(&chosen, variant, memory_order_relaxed);
    }
    return variant->kernels[type][operation];
}

void element_combine(unsigned type, unsigned operation, void *result, const void *left,
                     const void *right, size_t count) {
    fastest_kernel(type, operation)(result, left, right, count, NULL);
}

void element_combine_at(unsigned type, unsigned operation, void *array, const uint64_t *places,
                        const void *operands, size_t count) {
    fastest_kernel(type, operation)(array, array, operands, count, places);
}

void element_fill(void *array, const void *value, size_t size, size_t count) {
    if (size == 1) {
        memset(array, *(const uint8_t *)value, count);
        return;
    }
    uint64_t row[128], word;
    for (size_t at = 0; at < sizeof word; at++)
        ((char *)&word)[at] = ((const char *)value)[at & (size - 1)];
    size_t per_row = count < sizeof row / size ? count : sizeof row / size;
    for (size_t i = 0; i * sizeof word < per_row * size; i++)
        row[i] = word;
    for (size_t done = 0; done < count; done += per_row)
        element_combine(element_unsigned(size), SLOTCOMM_REPLACE, (char *)array + done * size, row,
                        row, count - done < per_row ? count - done : per_row);
}
