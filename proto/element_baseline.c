/* The element kernels for any CPU, which convert fp16 in software. */
#define VECTOR_BYTES 16
#define TARGET
#include "proto/element_vector.h"

/* Exponents and limits as the bits of a float. */
enum {
    REBIAS = (127 - 15) << 23,
    SMALLEST_NORMAL = (127 - 14) << 23,
    TOO_LARGE = (127 + 16) << 23,
    ONE_HALF = (127 - 1) << 23, /* its last place is worth 2^-24, as in a subnormal fp16 */
    INFINITE = 255 << 23,
};

VECTOR_INLINE vector_float fp16_widen(vector_fp16 narrow) {
    vector_i32 bits = __builtin_convertvector(narrow, vector_i32), magnitude = bits & 0x7fff;
    vector_i32 normal = ((magnitude << 13) + REBIAS) | ((magnitude >= 0x7c00) & INFINITE);
    vector_i32 subnormal = (vector_i32)((vector_float)(magnitude | ONE_HALF) - 0.5F);
    return (vector_float)(SELECT(magnitude < 0x400, subnormal, normal) | (bits & INT32_MIN));
}

VECTOR_INLINE vector_fp16 fp16_narrow(vector_float wide) {
    vector_i32 bits = (vector_i32)wide, magnitude = bits & INT32_MAX;
    vector_i32 normal = (magnitude - REBIAS + 0xfff + (magnitude >> 13 & 1)) >> 13;
    vector_i32 subnormal = (vector_i32)((vector_float)magnitude + 0.5F) - ONE_HALF;
    vector_i32 finite = SELECT(magnitude < SMALLEST_NORMAL, subnormal, normal);
    vector_i32 infinity_or_nan = 0x7c00 | ((magnitude > INFINITE) & 0x200);
    vector_i32 narrow = SELECT(magnitude < TOO_LARGE, finite, infinity_or_nan);
    return __builtin_convertvector(narrow | (bits >> 16 & INT16_MIN), vector_fp16);
}

#include "proto/element_kernels.h"

const struct element_variant element_baseline = {"baseline", NULL, KERNEL_TABLE};
