/* The element kernels for x86-64 with AVX-512. */
#ifdef __x86_64__
#define VECTOR_BYTES 64
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl")))
#include "proto/element_vector.h"

#include <immintrin.h>

VECTOR_INLINE vector_float fp16_widen(vector_fp16 narrow) {
    return _mm512_cvtph_ps((__m256i)narrow);
}

VECTOR_INLINE vector_fp16 fp16_narrow(vector_float wide) {
    return (vector_fp16)_mm512_maskz_cvtps_ph(0xffff, wide, _MM_FROUND_TO_NEAREST_INT);
}

#include "proto/element_kernels.h"

static bool runs_here(void) {
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}

const struct element_variant element_avx512 = {"avx512", runs_here, KERNEL_TABLE};
#endif
