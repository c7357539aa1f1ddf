/* Atomics on aligned words of type SLOTCOMM_INT32, _UINT32, _INT64 or _UINT64. They are atomic
 * against each other and against signals, from any node, and do not count as transfers.
 *
 * Operands are cut to the word's size. `old` points to a variable of the word's type. */
#ifndef SLOTCOMM_ATOMIC_H
#define SLOTCOMM_ATOMIC_H

#include <slotcomm/base.h>
#include <slotcomm/element.h>

typedef enum slotcomm_atomic_kind {
    SLOTCOMM_ATOMIC_LOAD = 1, /* the only one that a read-only token allows */
    SLOTCOMM_ATOMIC_STORE,
    SLOTCOMM_ATOMIC_SWAP,
    SLOTCOMM_ATOMIC_ADD = 5,
    SLOTCOMM_ATOMIC_AND,
    SLOTCOMM_ATOMIC_OR,
    SLOTCOMM_ATOMIC_XOR,
    SLOTCOMM_ATOMIC_MIN, /* signed or unsigned, as the type is */
    SLOTCOMM_ATOMIC_MAX,
} slotcomm_atomic_kind;

/* These return once the word has changed, with its earlier value in `old`, which may be NULL.
 * After SLOTCOMM_ETIMEDOUT the operation goes on. The thread's next equal call through the handle
 * does not apply it again, but waits for it and gives its outcome. */
SLOTCOMM_API int slotcomm_atomic(slotcomm_slot *slot, size_t offset, slotcomm_type type,
                                 slotcomm_atomic_kind kind, uint64_t operand, void *old);
SLOTCOMM_API int slotcomm_compare_swap(slotcomm_slot *slot, size_t offset, slotcomm_type type,
                                       uint64_t expected, uint64_t desired, void *old);

/* These only start it. The word has changed, and `old` is set, once a flush covers the call. */
SLOTCOMM_API int slotcomm_atomic_start(slotcomm_slot *slot, size_t offset, slotcomm_type type,
                                       slotcomm_atomic_kind kind, uint64_t operand, void *old);
SLOTCOMM_API int slotcomm_compare_swap_start(slotcomm_slot *slot, size_t offset, slotcomm_type type,
                                             uint64_t expected, uint64_t desired, void *old);

/* At each node, what this thread starts later takes effect after what it has started so far. It
 * waits for nothing. */
SLOTCOMM_API int slotcomm_order(slotcomm_session *session);

#endif
