/* Ending the whole job, on request or after an error, whatever the other PEs are doing. */
#pragma once

#include "client/shmem/routine.h"

/* Collective. From here on, this PE ends when the job does. */
void ending_watch(const char *call);
void ending_unwatch(const char *call);
bool ending_has_begun(void);

_Noreturn void fatal(const char *call, const char *format, ...)
    __attribute__((cold, format(printf, 2, 3)));

/* For the error of a slotcomm call. `pe` is its target in the world team, or -1. */
_Noreturn void fatal_code(const char *call, int code, int pe) __attribute__((cold));

ALWAYS_INLINE void must(const char *call, int code) {
    if (unlikely(code))
        fatal_code(call, code, -1);
}

void *must_allocate(const char *call, size_t count, size_t size) __attribute__((returns_nonnull));

ALWAYS_INLINE size_t bytes_of(const char *call, size_t count, size_t size) {
    size_t bytes;
    if (unlikely(__builtin_mul_overflow(count, size, &bytes)))
        fatal(call, "%zu elements of %zu bytes overflow; check the count", count, size);
    return bytes;
}
