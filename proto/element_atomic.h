/* The CPU's atomics on aligned 32- and 64-bit words, which hold across processes too. */
#ifndef PROTO_ELEMENT_ATOMIC_H
#define PROTO_ELEMENT_ATOMIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum element_atomic_kind {
    ELEMENT_ATOMIC_LOAD = 1,
    ELEMENT_ATOMIC_STORE,
    ELEMENT_ATOMIC_SWAP,
    ELEMENT_ATOMIC_COMPARE_SWAP,
    ELEMENT_ATOMIC_ADD,
    ELEMENT_ATOMIC_AND,
    ELEMENT_ATOMIC_OR,
    ELEMENT_ATOMIC_XOR,
    ELEMENT_ATOMIC_MIN_SIGNED,
    ELEMENT_ATOMIC_MAX_SIGNED,
    ELEMENT_ATOMIC_MIN_UNSIGNED,
    ELEMENT_ATOMIC_MAX_UNSIGNED,
};

/* Whether element_atomic takes this kind and width at this address or offset. */
static inline bool element_atomic_fits(unsigned kind, size_t width, uint64_t address) {
    return kind >= ELEMENT_ATOMIC_LOAD && kind <= ELEMENT_ATOMIC_MAX_UNSIGNED &&
           (width == 4 || width == 8) && (address & (width - 1)) == 0;
}

/* Sequentially consistent: callers publish data with these words, and test a sleeper's flag after
 * writing one, which release and acquire would not order. */
#define ELEMENT_ATOMIC_ORDER __ATOMIC_SEQ_CST

/* Minimum and maximum write even when the word stays, so that they too publish earlier writes.
 * Their first load and their failed attempts are relaxed, being only guesses for the next one. */
#define ELEMENT_ATOMIC_DEFINE(bits)                                                                \
    static inline __attribute__((always_inline))                                                   \
    uint##bits##_t element_atomic_##bits(enum element_atomic_kind kind, uint##bits##_t *word,      \
                                         uint##bits##_t operand, uint##bits##_t old) {             \
        switch (kind) {                                                                            \
        case ELEMENT_ATOMIC_LOAD:                                                                  \
            return __atomic_load_n(word, ELEMENT_ATOMIC_ORDER);                                    \
        case ELEMENT_ATOMIC_STORE:                                                                 \
        case ELEMENT_ATOMIC_SWAP:                                                                  \
            return __atomic_exchange_n(word, operand, ELEMENT_ATOMIC_ORDER);                       \
        case ELEMENT_ATOMIC_COMPARE_SWAP:                                                          \
            __atomic_compare_exchange_n(word, &old, operand, false, ELEMENT_ATOMIC_ORDER,          \
                                        ELEMENT_ATOMIC_ORDER);                                     \
            return old;                                                                            \
        case ELEMENT_ATOMIC_ADD:                                                                   \
            return __atomic_fetch_add(word, operand, ELEMENT_ATOMIC_ORDER);                        \
        case ELEMENT_ATOMIC_AND:                                                                   \
            return __atomic_fetch_and(word, operand, ELEMENT_ATOMIC_ORDER);                        \
        case ELEMENT_ATOMIC_OR:                                                                    \
            return __atomic_fetch_or(word, operand, ELEMENT_ATOMIC_ORDER);                         \
        case ELEMENT_ATOMIC_XOR:                                                                   \
            return __atomic_fetch_xor(word, operand, ELEMENT_ATOMIC_ORDER);                        \
        default:                                                                                   \
            break;                                                                                 \
        }                                                                                          \
        bool sign = kind == ELEMENT_ATOMIC_MIN_SIGNED || kind == ELEMENT_ATOMIC_MAX_SIGNED;        \
        bool minimum = kind == ELEMENT_ATOMIC_MIN_SIGNED || kind == ELEMENT_ATOMIC_MIN_UNSIGNED;   \
        for (old = __atomic_load_n(word, __ATOMIC_RELAXED);;) {                                    \
            bool less = sign ? (int##bits##_t)operand < (int##bits##_t)old : operand < old;        \
            if (__atomic_compare_exchange_n(word, &old, less == minimum ? operand : old, true,     \
                                            ELEMENT_ATOMIC_ORDER, __ATOMIC_RELAXED))               \
                return old;                                                                        \
        }                                                                                          \
    }

ELEMENT_ATOMIC_DEFINE(32)
ELEMENT_ATOMIC_DEFINE(64)

/* Returns the word's old value, zero-extended. `width` is 4 or 8 bytes, to which the operands are
 * cut. Only compare-and-swap reads `expected`. A constant kind and width leave no branch. */
static inline __attribute__((always_inline)) uint64_t element_atomic(enum element_atomic_kind kind,
                                                                     size_t width, void *word,
                                                                     uint64_t operand,
                                                                     uint64_t expected) {
    return width == 4 ? element_atomic_32(kind, word, (uint32_t)operand, (uint32_t)expected)
                      : element_atomic_64(kind, word, operand, expected);
}

#endif
