/* The element kernels for x86-64 with AVX2 and F16C. */
#ifdef __x86_64__
#define VECTOR_BYTES 32
#define TARGET __attribute__((target("avx2,f16c")))
#include "proto/element_vector.h"

#include <cpuid.h>
#include <immintrin.h>

VECTOR_INLINE vector_float fp16_widen(vector_fp16 narrow) {
    return _mm256_cvtph_ps((__m128i)narrow);
}

VECTOR_INLINE vector_fp16 fp16_narrow(vector_float wide) {
    return (vector_fp16)_mm256_cvtps_ph(wide, _MM_FROUND_TO_NEAREST_INT);
}

#include "proto/element_kernels.h"

static bool runs_here(void) {
    unsigned eax, ebx, ecx, edx;
    __builtin_cpu_init();
    /* Clang 14's builtin does not know F16C. */
    return __builtin_cpu_supports("avx2") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) &&
           (ecx & bit_F16C);
}

const struct element_variant element_avx2 = {"avx2", runs_here, KERNEL_TABLE};
#endif
