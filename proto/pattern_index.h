/* Reading a list's indices, for the pattern module alone. */
#ifndef PROTO_PATTERN_INDEX_H
#define PROTO_PATTERN_INDEX_H

#include <stddef.h>
#include <stdint.h>

static inline __attribute__((always_inline)) uint64_t
pattern_index(const void *indices, size_t index_size, size_t position) {
    typedef uint32_t index32 __attribute__((may_alias));
    typedef uint64_t index64 __attribute__((may_alias));
    return index_size == 4 ? ((const index32 *)indices)[position]
                           : ((const index64 *)indices)[position];
}

#endif
