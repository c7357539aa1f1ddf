/* How the routines of the interface are defined. */
#pragma once

#include <pshmem.h>
#include <slotcomm.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

// NOLINTBEGIN(bugprone-macro-parentheses): names and types cannot stand in parentheses
/* Starts the definition of the profiling name. A tool may replace the plain one. */
#define ROUTINE(result, name, ...)                                                                 \
    extern __typeof__(p##name) name __attribute__((weak, alias("p" #name)));                       \
    result p##name(__VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

/* Within a routine: its name, for messages. */
#define CALL (&__func__[1])

#define UNPACK(...) __VA_ARGS__
#define UNUSED __attribute__((unused))
