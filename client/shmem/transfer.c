/* Puts and gets: dense, strided, and with a signal. */
#include "client/shmem/context.h"
#include "client/shmem/element.h"

/* From these sizes on, the daemon works on symmetric memory in place of a staged copy. A blocking
 * put must then wait for the other node, which pays only when it is larger. */
enum { DIRECT_SIZE = 16 << 10, DIRECT_BLOCKING_PUT_SIZE = 1 << 20 };

/* This PE's own side of a transfer, if that is symmetric and the context has a handle of it. */
static bool find_own(const context_state *context, const void *address, size_t size,
                     struct target *out) {
    int region = region_of(address);
    if (region < 0 || context != &default_context ||
        size > regions[region].size - region_offset(region, address))
        return false;
    *out = (struct target){regions[region].slot,
                           regions[region].lead + region_offset(region, address), false};
    return true;
}

static __attribute__((noinline)) void put_in_general(struct access access, void *dest,
                                                     const void *source, size_t size, bool blocks) {
    if (!size)
        return;
    struct target to = find(access, dest, size), from;
    if (to.is_far && size >= (blocks ? DIRECT_BLOCKING_PUT_SIZE : DIRECT_SIZE) &&
        find_own(access.context, source, size, &from))
        access_must(access, slotcomm_memcpy(to.slot, to.offset, from.slot, from.offset, size)
                                ?: blocks ? slotcomm_flush_local(access.context->session, to.slot)
                                          : 0);
    else
        access_must(access, slotcomm_put(to.slot, to.offset, source, size));
}

ALWAYS_INLINE void put(struct access access, void *dest, const void *source, size_t size,
                       bool blocks) {
    struct target to;
    if (likely(size < DIRECT_SIZE && find_quickly(access, dest, size, &to)))
        access_must(access, slotcomm_put(to.slot, to.offset, source, size));
    else
        put_in_general((struct access){access.call, access.context, access.pe}, dest, source, size,
                       blocks);
}

ALWAYS_INLINE bool is_constant(struct access access, const void *source, size_t size) {
    return region_of(source) < 0 && (unsigned)access.pe < access.context->size &&
           region_is_constant(source, size);
}

static __attribute__((noinline)) void get_in_general(struct access access, void *dest,
                                                     const void *source, size_t size, bool blocks) {
    if (!size)
        return;
    if (is_constant(access, source, size)) {
        memcpy(dest, source, size);
        return;
    }
    struct target from = find(access, source, size), to;
    if (from.is_far && size >= DIRECT_SIZE && find_own(access.context, dest, size, &to))
        access_must(access, slotcomm_memcpy(to.slot, to.offset, from.slot, from.offset, size));
    else
        access_must(access, slotcomm_get(dest, from.slot, from.offset, size));
    if (from.is_far && blocks)
        access_must(access, slotcomm_flush_slot(from.slot));
}

ALWAYS_INLINE void get(struct access access, void *dest, const void *source, size_t size,
                       bool blocks) {
    struct target from;
    if (likely(find_quickly(access, source, size, &from) &&
               (!from.is_far || (!blocks && size < DIRECT_SIZE))))
        access_must(access, slotcomm_get(dest, from.slot, from.offset, size));
    else
        get_in_general((struct access){access.call, access.context, access.pe}, dest, source, size,
                       blocks);
}

ALWAYS_INLINE void put_signal(struct access access, void *dest, const void *source, size_t size,
                              uint64_t *word, uint64_t value, int operation) {
    if (unlikely(operation != SHMEM_SIGNAL_SET && operation != SHMEM_SIGNAL_ADD))
        fatal(access.call, "%d is no signal operation; pass SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD",
              operation);
    struct target flag = find(access, word, sizeof *word),
                  to = size ? find(access, dest, size) : flag;
    slotcomm_signal signal = {flag.slot, flag.offset, value, .add = operation == SHMEM_SIGNAL_ADD};
    access_must(access, slotcomm_put_signal(to.slot, to.offset, source, size, &signal));
}

struct strides {
    ptrdiff_t dest, source;
    size_t width, count;
};

/* The bytes from the first element's start to the last one's end. */
ALWAYS_INLINE size_t extent(const char *call, struct strides strides, ptrdiff_t stride) {
    if (strides.dest < 1 || strides.source < 1)
        fatal(call, "the strides are %td and %td; both must be at least 1", strides.dest,
              strides.source);
    return bytes_of(call, bytes_of(call, strides.count - 1, stride) + 1 ?: SIZE_MAX, strides.width);
}

ALWAYS_INLINE void put_strided(struct access access, void *dest, const void *source,
                               struct strides strides) {
    if (!strides.count)
        return;
    struct target to = find(access, dest, extent(access.call, strides, strides.dest));
    access_must(access, slotcomm_put_strided(to.slot, to.offset, strides.dest, source,
                                             strides.source, strides.width, strides.count));
}

ALWAYS_INLINE void get_strided(struct access access, void *dest, const void *source,
                               struct strides strides) {
    if (!strides.count)
        return;
    size_t size = extent(access.call, strides, strides.source), width = strides.width;
    if (is_constant(access, source, size)) {
        copy_strided(dest, strides.dest, source, strides.source, width, strides.count);
        return;
    }
    struct target from = find(access, source, size);
    access_must(access, slotcomm_get_strided(dest, strides.dest, from.slot, from.offset,
                                             strides.source, width, strides.count)
                            ?: from.is_far ? slotcomm_flush_slot(from.slot)
                                           : 0);
}

// NOLINTBEGIN(bugprone-macro-parentheses): types cannot stand in parentheses
#define COPY(name, T, width, copy, blocks)                                                         \
    IN_CONTEXTS(void, name, (T * dest, const T *source, size_t nelems, int pe),                    \
                copy(access, dest, source, bytes_of(CALL, nelems, width), blocks))
#define SIGNALLING(name, T, width)                                                                 \
    IN_CONTEXTS(                                                                                   \
        void, name,                                                                                \
        (T * dest, const T *source, size_t nelems, uint64_t *sig_addr, uint64_t signal,            \
         int sig_op, int pe),                                                                      \
        put_signal(access, dest, source, bytes_of(CALL, nelems, width), sig_addr, signal, sig_op))
#define DENSE(put_name, get_name, T, width)                                                        \
    COPY(put_name, T, width, put, true)                                                            \
    COPY(get_name, T, width, get, true)                                                            \
    COPY(put_name##_nbi, T, width, put, false)                                                     \
    COPY(get_name##_nbi, T, width, get, false)                                                     \
    SIGNALLING(put_name##_signal, T, width)                                                        \
    SIGNALLING(put_name##_signal_nbi, T, width)
#define STRIDED(name, T, width, copy)                                                              \
    IN_CONTEXTS(void, name,                                                                        \
                (T * dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe),  \
                copy(access, dest, source, (struct strides){dst, sst, width, nelems}))
#define TYPED(name, T, unused)                                                                     \
    IN_CONTEXTS(void, name##_p, (T * dest, T value, int pe),                                       \
                put(access, dest, &value, sizeof value, true))                                     \
    IN_CONTEXTS(T, name##_g, (const T *source, int pe), T value;                                   \
                get(access, &value, source, sizeof value, true); return value)                     \
    DENSE(name##_put, name##_get, T, sizeof(T))                                                    \
    STRIDED(name##_iput, T, sizeof(T), put_strided)                                                \
    STRIDED(name##_iget, T, sizeof(T), get_strided)
#define SIZED(bits, bytes)                                                                         \
    DENSE(_put##bits, _get##bits, void, bytes)                                                     \
    STRIDED(_iput##bits, void, bytes, put_strided)                                                 \
    STRIDED(_iget##bits, void, bytes, get_strided)
// NOLINTEND(bugprone-macro-parentheses)

SLOTCOMM_SHMEM_TYPES(RMA, TYPED, 0)
SLOTCOMM_SHMEM_SIZES(SIZED)
DENSE(_putmem, _getmem, void, 1)
