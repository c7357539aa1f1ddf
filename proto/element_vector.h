/* Vector types for one variant, whose file first defines VECTOR_BYTES, and TARGET as the attribute
 * that enables its instructions. */
#ifndef PROTO_ELEMENT_VECTOR_H
#define PROTO_ELEMENT_VECTOR_H

#include "proto/element_variant.h"

typedef uint8_t vector_u8 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t vector_u16 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vector_u32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t vector_u64 __attribute__((vector_size(VECTOR_BYTES)));
typedef int8_t vector_i8 __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t vector_i16 __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t vector_i32 __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t vector_i64 __attribute__((vector_size(VECTOR_BYTES)));
typedef float vector_float __attribute__((vector_size(VECTOR_BYTES)));
typedef double vector_double __attribute__((vector_size(VECTOR_BYTES)));
/* As many lanes as vector_float, to which it widens. */
typedef int16_t vector_fp16 __attribute__((vector_size(VECTOR_BYTES / 2)));

#define VECTOR_INLINE static inline __attribute__((always_inline)) TARGET

/* C has no ?: for vectors. Each lane of `mask` is all ones or zero, as comparisons give. */
#define SELECT(mask, yes, no) ((((yes) ^ (no)) & (mask)) ^ (no))

#endif
