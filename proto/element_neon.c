/* The element kernels for arm64, where every CPU has NEON and its fp16 conversions. */
#ifdef __aarch64__
#define VECTOR_BYTES 16
#define TARGET
#include "proto/element_vector.h"

#include <arm_neon.h>

VECTOR_INLINE vector_float fp16_widen(vector_fp16 narrow) {
    return (vector_float)vcvt_f32_f16((float16x4_t)narrow);
}

VECTOR_INLINE vector_fp16 fp16_narrow(vector_float wide) {
    return (vector_fp16)vcvt_f16_f32((float32x4_t)wide);
}

#include "proto/element_kernels.h"

const struct element_variant element_neon = {"neon", NULL, KERNEL_TABLE};
#endif
