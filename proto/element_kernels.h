/* Every kernel, written once. A variant's file includes element_vector.h, defines fp16_widen and
 * fp16_narrow, includes this file, and puts KERNEL_TABLE into its struct element_variant. */
#ifndef PROTO_ELEMENT_KERNELS_H
#define PROTO_ELEMENT_KERNELS_H

#include "proto/element_vector.h"
#include <string.h>

enum { MOST_ONE_BY_ONE = 16 };

/* Defines an element_kernel from an expression in the vectors `a` and `b`. Few or scattered
 * elements take the same expression in one lane, so a result never depends on its position. The
 * head and the tail of a run overlap the aligned vectors between them; they are computed before
 * anything is stored, because the result may be an operand. */
#define KERNEL(name, vector, expression)                                                           \
    VECTOR_INLINE vector name##_lanes(__attribute__((unused)) vector a, vector b) {                \
        return (vector)(expression);                                                               \
    }                                                                                              \
    static TARGET void name(void *result, const void *left, const void *right, size_t count,       \
                            const uint64_t *places) {                                              \
        typedef vector many __attribute__((aligned(1), may_alias));                                \
        typedef __typeof__((vector){0}[0]) one __attribute__((aligned(1), may_alias));             \
        const size_t lanes = sizeof(many) / sizeof(one);                                           \
        const one *lefts = left, *rights = right;                                                  \
        one *results = result;                                                                     \
        if (!places && count >= lanes) {                                                           \
            const size_t first = -(uintptr_t)result % sizeof(many) / sizeof(one),                  \
                         last = count - lanes;                                                     \
            const bool has_tail = (count - first) % lanes;                                         \
            vector head = {0}, tail = {0};                                                         \
            if (first)                                                                             \
                head = name##_lanes(*(const many *)left, *(const many *)right);                    \
            if (has_tail)                                                                          \
                tail =                                                                             \
                    name##_lanes(*(const many *)(lefts + last), *(const many *)(rights + last));   \
            for (size_t i = first; i <= last; i += lanes)                                          \
                *(many *)(results + i) =                                                           \
                    name##_lanes(*(const many *)(lefts + i), *(const many *)(rights + i));         \
            if (first)                                                                             \
                *(many *)result = head;                                                            \
            if (has_tail)                                                                          \
                *(many *)(results + last) = tail;                                                  \
        } else if (!places && count > MOST_ONE_BY_ONE && lanes > MOST_ONE_BY_ONE) {                \
            vector a = {0}, b = {0};                                                               \
            memcpy(&a, left, count * sizeof(one));                                                 \
            memcpy(&b, right, count * sizeof(one));                                                \
            a = name##_lanes(a, b);                                                                \
            memcpy(result, &a, count * sizeof(one));                                               \
        } else {                                                                                   \
            for (size_t i = 0; i < count; i++) {                                                   \
                size_t place = places ? places[i] : i;                                             \
                results[place] = name##_lanes((vector){lefts[place]}, (vector){rights[i]})[0];     \
            }                                                                                      \
        }                                                                                          \
    }

#define ORDER_KERNELS(name)                                                                        \
    KERNEL(min_##name, vector_##name, SELECT((vector_##name)(a < b), a, b))                        \
    KERNEL(max_##name, vector_##name, SELECT((vector_##name)(a > b), a, b))

/* Only order depends on the sign. The rest is unsigned, where wrapping is defined. */
#define INTEGER_KERNELS(bits)                                                                      \
    KERNEL(sum_##bits, vector_u##bits, (a + b))                                                    \
    KERNEL(product_##bits, vector_u##bits, (a * b))                                                \
    KERNEL(replace_##bits, vector_u##bits, b)                                                      \
    KERNEL(and_##bits, vector_u##bits, (a & b))                                                    \
    KERNEL(or_##bits, vector_u##bits, (a | b))                                                     \
    KERNEL(xor_##bits, vector_u##bits, (a ^ b))                                                    \
    ORDER_KERNELS(i##bits)                                                                         \
    ORDER_KERNELS(u##bits)

INTEGER_KERNELS(8)
INTEGER_KERNELS(16)
INTEGER_KERNELS(32)
INTEGER_KERNELS(64)

/* A float has over twice the precision of fp16 and bf16, so rounding a sum or product first to
 * float and then to 16 bits is the same as rounding it once. */
#define ARITHMETIC(x, y) (multiply ? (x) * (y) : (x) + (y))

VECTOR_INLINE vector_i32 float_compute(bool multiply, vector_i32 a, vector_i32 b) {
    return (vector_i32)ARITHMETIC((vector_float)a, (vector_float)b);
}

VECTOR_INLINE vector_i64 double_compute(bool multiply, vector_i64 a, vector_i64 b) {
    return (vector_i64)ARITHMETIC((vector_double)a, (vector_double)b);
}

VECTOR_INLINE vector_fp16 fp16_compute(bool multiply, vector_fp16 a, vector_fp16 b) {
    return fp16_narrow(ARITHMETIC(fp16_widen(a), fp16_widen(b)));
}

/* Operands and result are in the upper half of each lane. Rounding cannot carry out of a NaN,
 * whose lower half is zero as in the operands. */
VECTOR_INLINE vector_u32 bf16_compute_upper(bool multiply, vector_u32 a, vector_u32 b) {
    vector_u32 wide = (vector_u32)ARITHMETIC((vector_float)a, (vector_float)b);
    return wide + 0x7fff + (wide >> 16 & 1);
}

/* Even and odd elements widen where they are, which needs no shuffle. */
VECTOR_INLINE vector_i16 bf16_compute(bool multiply, vector_i16 a, vector_i16 b) {
    const uint32_t upper = 0xffff0000;
    vector_u32 even = bf16_compute_upper(multiply, (vector_u32)a << 16, (vector_u32)b << 16);
    vector_u32 odd = bf16_compute_upper(multiply, (vector_u32)a & upper, (vector_u32)b & upper);
    return (vector_i16)(even >> 16 | (odd & upper));
}

/* Lanes hold the bits as signed integers, whose order is that of the numbers unless both are
 * negative. CPUs differ in which NaN they return, so each is replaced by `quiet_nan`. */
#define FLOATING_KERNELS(name, vector, magnitude, infinity, quiet_nan)                             \
    VECTOR_INLINE vector name##_settle(vector value, vector witness) {                             \
        return SELECT((vector)((witness & (magnitude)) > (infinity)), quiet_nan, value);           \
    }                                                                                              \
    VECTOR_INLINE vector name##_arithmetic(bool multiply, vector a, vector b) {                    \
        vector value = name##_compute(multiply, a, b);                                             \
        return name##_settle(value, value);                                                        \
    }                                                                                              \
    VECTOR_INLINE vector name##_choose(vector a, vector b, vector if_less, vector otherwise) {     \
        vector less = (vector)((a < b) ^ ((a & b) < 0));                                           \
        return name##_settle(name##_settle(SELECT(less, if_less, otherwise), a), b);               \
    }                                                                                              \
    KERNEL(sum_##name, vector, name##_arithmetic(false, a, b))                                     \
    KERNEL(product_##name, vector, name##_arithmetic(true, a, b))                                  \
    KERNEL(min_##name, vector, name##_choose(a, b, a, b))                                          \
    KERNEL(max_##name, vector, name##_choose(a, b, b, a))

FLOATING_KERNELS(float, vector_i32, INT32_MAX, 0x7f800000, 0x7fc00000)
FLOATING_KERNELS(double, vector_i64, INT64_MAX, 0x7ff0000000000000, 0x7ff8000000000000)
FLOATING_KERNELS(fp16, vector_fp16, INT16_MAX, 0x7c00, 0x7e00)
FLOATING_KERNELS(bf16, vector_i16, INT16_MAX, 0x7f80, 0x7fc0)

#define COMMON_ENTRIES(arithmetic, order, bits)                                                    \
    [SLOTCOMM_SUM] = sum_##arithmetic, [SLOTCOMM_PRODUCT] = product_##arithmetic,                  \
    [SLOTCOMM_MIN] = min_##order, [SLOTCOMM_MAX] = max_##order,                                    \
    [SLOTCOMM_REPLACE] = replace_##bits
#define INTEGER_ENTRIES(sign, bits)                                                                \
    COMMON_ENTRIES(bits, sign##bits, bits), [SLOTCOMM_AND] = and_##bits,                           \
                                            [SLOTCOMM_OR] = or_##bits, [SLOTCOMM_XOR] = xor_##bits

// clang-format off
#define KERNEL_TABLE {                                                                             \
    [SLOTCOMM_INT8] = {INTEGER_ENTRIES(i, 8)},   [SLOTCOMM_UINT8] = {INTEGER_ENTRIES(u, 8)},       \
    [SLOTCOMM_INT16] = {INTEGER_ENTRIES(i, 16)}, [SLOTCOMM_UINT16] = {INTEGER_ENTRIES(u, 16)},     \
    [SLOTCOMM_INT32] = {INTEGER_ENTRIES(i, 32)}, [SLOTCOMM_UINT32] = {INTEGER_ENTRIES(u, 32)},     \
    [SLOTCOMM_INT64] = {INTEGER_ENTRIES(i, 64)}, [SLOTCOMM_UINT64] = {INTEGER_ENTRIES(u, 64)},     \
    [SLOTCOMM_FLOAT] = {COMMON_ENTRIES(float, float, 32)},                                         \
    [SLOTCOMM_DOUBLE] = {COMMON_ENTRIES(double, double, 64)},                                      \
    [SLOTCOMM_FP16] = {COMMON_ENTRIES(fp16, fp16, 16)},                                            \
    [SLOTCOMM_BF16] = {COMMON_ENTRIES(bf16, bf16, 16)},                                            \
}
// clang-format on

#endif
