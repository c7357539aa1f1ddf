/* Elements of arrays. */
#pragma once

#include <slotcomm/element.h>
#include <string.h>

/* The slotcomm type of a C integer type. */
#define INTEGER_TYPE(T)                                                                            \
    ((slotcomm_type)(((T)-1 < (T)1 ? SLOTCOMM_INT8 : SLOTCOMM_UINT8) + __builtin_ctz(sizeof(T))))

static inline void copy_strided(void *dest, size_t dest_stride, const void *source,
                                size_t source_stride, size_t width, size_t count) {
    for (size_t i = 0; i < count; i++)
        memcpy((char *)dest + i * dest_stride * width,
               (const char *)source + i * source_stride * width, width);
}
