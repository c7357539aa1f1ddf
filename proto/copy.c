#include "proto/copy.h"

#ifdef __x86_64__
#include <emmintrin.h>

enum { PAGE = 4096 };

static void move_string(void *to, const void *from, size_t size) {
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

/* The string move is slow when the destination lies just past the source within a page. */
static bool aliases(const void *to, const void *from) {
    uintptr_t lead = ((uintptr_t)to - (uintptr_t)from) % PAGE;
    return lead && lead < CACHE_LINE;
}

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
 * is still up to twice as fast, because it writes whole lines without fetching them first. It
 * cannot copy backwards. */
void copy_large(void *to, const void *from, size_t size) {
#ifdef __x86_64__
    uintptr_t distance = (uintptr_t)to - (uintptr_t)from;
    if (size >= 256 * KIB && distance >= size && -distance >= size) {
        if (!aliases(to, from)) {
            move_string(to, from, size);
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

bool copy_by_detour(uint8_t *to, const uint8_t *from, size_t size) {
#ifdef __x86_64__
    enum { LEG = 16 << 10 };
    if (size < LEG || !aliases(to, from))
        return false;
    _Alignas(CACHE_LINE) uint8_t room[LEG + PAGE];
    size_t done = -(uintptr_t)to % CACHE_LINE;
    uint8_t *halfway = room + ((uintptr_t)(to + done) + PAGE / 2 - (uintptr_t)room) % PAGE;
    memcpy(to, from, done);
    for (size_t leg; (leg = MIN(size - done, LEG)); done += leg)
        move_string(to + done, memcpy(halfway, from + done, leg), leg);
    return true;
#else
    (void)to, (void)from, (void)size;
    return false;
#endif
}
