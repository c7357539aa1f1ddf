/* Atomics. They work on the bits, so one unsigned type of each width serves all. */
#include "client/shmem/context.h"
#include <string.h>

ALWAYS_INLINE slotcomm_type word_type(size_t width) {
    return width == sizeof(uint64_t) ? SLOTCOMM_UINT64 : SLOTCOMM_UINT32;
}

ALWAYS_INLINE uint64_t bits_of(const void *value, size_t width) {
    uint32_t narrow;
    uint64_t wide;
    memcpy(width == sizeof wide ? (void *)&wide : &narrow, value, width);
    return width == sizeof wide ? wide : narrow;
}

ALWAYS_INLINE void update(struct access access, const void *dest, size_t width,
                          slotcomm_atomic_kind kind, const void *operand, void *old, bool blocks) {
    struct target word = find(access, dest, width);
    access_must(access,
                (blocks ? slotcomm_atomic : slotcomm_atomic_start)(
                    word.slot, word.offset, word_type(width), kind, bits_of(operand, width), old));
}

ALWAYS_INLINE void compare_swap(struct access access, void *dest, size_t width, uint64_t expected,
                                uint64_t desired, void *old, bool blocks) {
    struct target word = find(access, dest, width);
    access_must(access, (blocks ? slotcomm_compare_swap : slotcomm_compare_swap_start)(
                            word.slot, word.offset, word_type(width), expected, desired, old));
}

// NOLINTBEGIN(bugprone-macro-parentheses): types cannot stand in parentheses
/* Bodies of routines: one that returns the old value, and one that only starts. */
#define FETCH(T, word, kind, operand)                                                              \
    T old;                                                                                         \
    update(access, word, sizeof(T), SLOTCOMM_ATOMIC_##kind, &(T){operand}, &old, true);            \
    return old
#define START(T, word, kind, operand, old)                                                         \
    update(access, word, sizeof(T), SLOTCOMM_ATOMIC_##kind, &(T){operand}, old, false)

/* `define` is IN_CONTEXTS, or ON_DEFAULT for the deprecated names. */
#define BLIND(define, name, T, kind)                                                               \
    define(void, name, (T * dest, T value, int pe), START(T, dest, kind, value, NULL))
#define FETCHING(define, name, T, kind)                                                            \
    define(T, name, (T * dest, T value, int pe), FETCH(T, dest, kind, value))
#define LOAD(define, name, T) define(T, name, (const T *source, int pe), FETCH(T, source, LOAD, 0))
#define INCREMENT(define, name, fetching_name, T)                                                  \
    define(void, name, (T * dest, int pe), START(T, dest, ADD, 1, NULL))                           \
        define(T, fetching_name, (T * dest, int pe), FETCH(T, dest, ADD, 1))
#define COMPARE_SWAP(define, name, T)                                                              \
    define(T, name, (T * dest, T cond, T value, int pe), T old;                                    \
           compare_swap(access, dest, sizeof(T), cond, value, &old, true); return old)
#define FETCHING_LATER(name, T, kind)                                                              \
    IN_CONTEXTS(void, name, (T * fetch, T * dest, T value, int pe),                                \
                START(T, dest, kind, value, fetch))

#define UPDATE(name, T, op, kind)                                                                  \
    BLIND(IN_CONTEXTS, name##_atomic##op, T, kind)                                                 \
    FETCHING(IN_CONTEXTS, name##_atomic_fetch##op, T, kind)                                        \
    FETCHING_LATER(name##_atomic_fetch##op##_nbi, T, kind)
#define BIT_UPDATES(name, T, unused)                                                               \
    UPDATE(name, T, _and, AND) UPDATE(name, T, _or, OR) UPDATE(name, T, _xor, XOR)
#define STANDARD(name, T, unused)                                                                  \
    UPDATE(name, T, _add, ADD)                                                                     \
    INCREMENT(IN_CONTEXTS, name##_atomic_inc, name##_atomic_fetch_inc, T)                          \
    COMPARE_SWAP(IN_CONTEXTS, name##_atomic_compare_swap, T)                                       \
    IN_CONTEXTS(void, name##_atomic_fetch_inc_nbi, (T * fetch, T * dest, int pe),                  \
                START(T, dest, ADD, 1, fetch))                                                     \
    IN_CONTEXTS(void, name##_atomic_compare_swap_nbi,                                              \
                (T * fetch, T * dest, T cond, T value, int pe),                                    \
                compare_swap(access, dest, sizeof(T), cond, value, fetch, false))
#define EXTENDED(name, T, unused)                                                                  \
    LOAD(IN_CONTEXTS, name##_atomic_fetch, T)                                                      \
    BLIND(IN_CONTEXTS, name##_atomic_set, T, STORE)                                                \
    FETCHING(IN_CONTEXTS, name##_atomic_swap, T, SWAP)                                             \
    FETCHING_LATER(name##_atomic_swap_nbi, T, SWAP)                                                \
    IN_CONTEXTS(void, name##_atomic_fetch_nbi, (T * fetch, const T *source, int pe),               \
                START(T, source, LOAD, 0, fetch))
#define OLD_STANDARD(name, T, unused)                                                              \
    BLIND(ON_DEFAULT, name##_add, T, ADD)                                                          \
    FETCHING(ON_DEFAULT, name##_fadd, T, ADD)                                                      \
    INCREMENT(ON_DEFAULT, name##_inc, name##_finc, T)                                              \
    COMPARE_SWAP(ON_DEFAULT, name##_cswap, T)
#define OLD_EXTENDED(name, T, unused)                                                              \
    LOAD(ON_DEFAULT, name##_fetch, T)                                                              \
    BLIND(ON_DEFAULT, name##_set, T, STORE)                                                        \
    FETCHING(ON_DEFAULT, name##_swap, T, SWAP)
// NOLINTEND(bugprone-macro-parentheses)

SLOTCOMM_SHMEM_TYPES(AMO, STANDARD, 0)
SLOTCOMM_SHMEM_TYPES(AMO, EXTENDED, 0)
SLOTCOMM_SHMEM_TYPES(REAL, EXTENDED, 0)
SLOTCOMM_SHMEM_TYPES(BITWISE, BIT_UPDATES, 0)
SLOTCOMM_SHMEM_TYPES(AMO, OLD_STANDARD, 0)
SLOTCOMM_SHMEM_TYPES(AMO, OLD_EXTENDED, 0)
SLOTCOMM_SHMEM_TYPES(REAL, OLD_EXTENDED, 0)
FETCHING(ON_DEFAULT, _swap, long, SWAP)
