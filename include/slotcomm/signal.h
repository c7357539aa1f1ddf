/* Signals are words that one side sets or adds to, and another waits on. */
#ifndef SLOTCOMM_SIGNAL_H
#define SLOTCOMM_SIGNAL_H

#include <slotcomm/element.h>
#include <slotcomm/transfer.h>

/* An atomic change to each of a run of aligned words. It does not count as a transfer. */
typedef struct slotcomm_signal {
    slotcomm_slot *slot;
    size_t offset;
    uint64_t value;
    bool add;           /* Default: set. */
    slotcomm_type type; /* An integer of 32 or 64 bits. Default: SLOTCOMM_UINT64. */
    size_t count;       /* of words. Default: 1. */
} slotcomm_signal;

/* Starts a signal, which takes effect after all that this thread has started at the slot's node. */
SLOTCOMM_API int slotcomm_raise(const slotcomm_signal *signal);

/* As slotcomm_put, slotcomm_memcpy and slotcomm_submit. The signal follows once all the bytes are
 * visible, and never if they fail; a request completes after it. Where bytes come from another
 * node, or go to another node than the signal does, the call waits for them. */
SLOTCOMM_API int slotcomm_put_signal(slotcomm_slot *dst, size_t offset, const void *src,
                                     size_t size, const slotcomm_signal *signal);
SLOTCOMM_API int slotcomm_memcpy_signal(slotcomm_slot *dst, size_t dst_offset, slotcomm_slot *src,
                                        size_t src_offset, size_t size,
                                        const slotcomm_signal *signal);
SLOTCOMM_API int slotcomm_submit_signal(slotcomm_slot *dst, slotcomm_slot *src,
                                        const slotcomm_piece *pieces, size_t count,
                                        const slotcomm_signal *signal, slotcomm_request **out);

/* Starts one transfer that writes `count` copies of a value of 1, 2, 4 or 8 bytes. */
SLOTCOMM_API int slotcomm_fill(slotcomm_slot *dst, size_t offset, const void *value,
                               size_t value_size, size_t count);

typedef enum slotcomm_comparison {
    SLOTCOMM_EQ = 1,
    SLOTCOMM_NE,
    SLOTCOMM_LT,
    SLOTCOMM_LE,
    SLOTCOMM_GT,
    SLOTCOMM_GE,
} slotcomm_comparison;

typedef enum slotcomm_quorum {
    SLOTCOMM_ALL,
    SLOTCOMM_ANY,  /* finds the first word that satisfies the comparison */
    SLOTCOMM_SOME, /* finds all that do, which must be at least one */
} slotcomm_quorum;

/* What happens to the words that were found. Neither loses a signal that arrives meanwhile. */
typedef enum slotcomm_reset {
    SLOTCOMM_KEEP,
    SLOTCOMM_CLEAR,    /* for signals that set: the word becomes 0, unless it has changed again */
    SLOTCOMM_SUBTRACT, /* for signals that add: the awaited value is taken off it */
} slotcomm_reset;

/* WORD COMPARISON VALUE, for a run of aligned words of a slot on any node. */
typedef struct slotcomm_condition {
    slotcomm_slot *slot;
    size_t offset;
    slotcomm_comparison comparison;
    uint64_t value;
    /* An integer of 32 or 64 bits; also of 16, if the slot is mapped here and nothing is reset.
     * Default: SLOTCOMM_UINT64. */
    slotcomm_type type;
    size_t count; /* of words. Default: 1. */
    slotcomm_quorum quorum;
    slotcomm_reset reset;
    const void *values; /* If set, an array of `type` with each word's own value. */
    const int *skip;    /* If set, words whose entry is not 0 are left out. */
    size_t *indices;    /* If set, room for `count`, which gets the indices of the words found. */
} slotcomm_condition;

typedef struct slotcomm_finding {
    bool met;       /* also if every word is left out */
    size_t count;   /* of the words found */
    size_t index;   /* of the first of them, or SIZE_MAX */
    uint64_t value; /* that it had, sign-extended if its type is signed */
} slotcomm_finding;

/* Waits for the condition; `out` may be NULL. Unless it is met, these fail as slotcomm_fence_slot
 * does when a process that could write the slot has died. */
SLOTCOMM_API int slotcomm_await(const slotcomm_condition *condition, slotcomm_finding *out);
/* Looks once. */
SLOTCOMM_API int slotcomm_poll(const slotcomm_condition *condition, slotcomm_finding *out);

#endif
