/* Arithmetic and compiler hints that every part uses. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

enum { CACHE_LINE = 64 };

/* Both take a power of two. */
static inline uint64_t align_down(uint64_t value, uint64_t unit) {
    return value & ~(unit - 1);
}

static inline uint64_t align_up(uint64_t value, uint64_t unit) {
    return align_down(value + unit - 1, unit);
}

static inline size_t page_size(void) {
    return (size_t)getpagesize();
}

static inline bool range_fits(uint64_t offset, uint64_t length, uint64_t size) {
    return length <= size && offset <= size - length;
}

static inline uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}
