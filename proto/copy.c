#include "proto/copy.h"

#ifdef __x86_64__
#include <emmintrin.h>

enum { PAGE = 4096 };

/* Its stores pass the cache by, which a copy of this size would only empty. */
static void copy_streaming(char *to, const char *from, size_t size) {
    size_t done = -(uintptr_t)to % CACHE_LINE;
    memcpy(to, from, done);
    for (; size - done >= sizeof(__m128i); done += sizeof(__m128i))
        _mm_stream_si128((__m128i *)(to + done), _mm_loadu_si128((const __m128i *)(from + done)));
    _mm_sfence(); /* they are not ordered before the stores that announce them */
    memcpy(to + done, from + done, size - done);
}
#endif

/* glibc stops using `rep movsb` at the size of the second-level cache. Beyond it, that instruction
 * is still up to twice as fast, because it writes whole lines without fetching them first. It is
 * slow when the destination lies just past the source within a page, and cannot copy backwards. */
void copy_large(void *to, const void *from, size_t size) {
#ifdef __x86_64__
    uintptr_t distance = (uintptr_t)to - (uintptr_t)from;
    if (size >= 256 * KIB && distance >= size && -distance >= size) {
        if (distance % PAGE == 0 || distance % PAGE >= CACHE_LINE) {
            __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
            return;
        }
        if (size >= 24 * MIB) {
            copy_streaming(to, from, size);
            return;
        }
    }
#endif
    memmove(to, from, size);
}
