#include "proto/copy.h"

#ifdef __x86_64__
/* glibc stops using `rep movsb` at the size of the second-level cache. Beyond it, that instruction
 * is still up to twice as fast, because it writes whole lines without fetching them first. It is
 * slow when the destination lies just past the source within a page, and cannot copy backwards. */
static bool suits_string_move(uintptr_t to, uintptr_t from, size_t size) {
    enum { PAGE = 4096 };
    uintptr_t lead = (to - from) % PAGE;
    return size >= 256 * KIB && to - from >= size && from - to >= size &&
           (lead == 0 || lead >= CACHE_LINE);
}
#endif

void copy_large(void *to, const void *from, size_t size) {
#ifdef __x86_64__
    if (suits_string_move((uintptr_t)to, (uintptr_t)from, size)) {
        __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
        return;
    }
#endif
    memmove(to, from, size);
}
