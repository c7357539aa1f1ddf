/* The one way that bytes enter or leave a slot. */
#pragma once

#include "proto/basics.h"
#include <string.h>

#define COPY_ENDS(type, to, from, size)                                                            \
    do {                                                                                           \
        type first, last;                                                                          \
        memcpy(&first, from, sizeof first);                                                        \
        memcpy(&last, (const char *)(from) + (size) - sizeof last, sizeof last);                   \
        memcpy(to, &first, sizeof first);                                                          \
        memcpy((char *)(to) + (size) - sizeof last, &last, sizeof last);                           \
    } while (0)

#define COPY_WORD(type, to, from)                                                                  \
    do {                                                                                           \
        type word;                                                                                 \
        memcpy(&word, from, sizeof word);                                                          \
        memcpy(to, &word, sizeof word);                                                            \
    } while (0)

enum { COPY_INLINE_LIMIT = 16 };

void copy_large(void *to, const void *from, size_t size);

/* For separate ranges, the first of which another core has read. Some placements make a plain copy
 * fetch each of its lines back, and two copies are then faster. False if it has done nothing. */
bool copy_by_detour(uint8_t *to, const uint8_t *from, size_t size);

/* Like memmove, but a word of 2, 4 or 8 bytes is read once and written once, so it never tears. */
ALWAYS_INLINE void copy_bytes(void *to, const void *from, size_t size) {
    if (likely(size == 8))
        COPY_WORD(uint64_t, to, from);
    else if (size > COPY_INLINE_LIMIT)
        copy_large(to, from, size);
    else if (size > 8)
        COPY_ENDS(uint64_t, to, from, size);
    else if (size == 4)
        COPY_WORD(uint32_t, to, from);
    else if (size > 4)
        COPY_ENDS(uint32_t, to, from, size);
    else if (size == 3)
        COPY_ENDS(uint16_t, to, from, size);
    else if (size == 2)
        COPY_WORD(uint16_t, to, from);
    else if (size == 1)
        COPY_WORD(uint8_t, to, from);
}
