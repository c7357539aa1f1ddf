/* One operation on a slot. The same record lies in a lane and travels between daemons; one
 * function checks it and one applies it, for the client and for the target's daemon alike. */
#pragma once

#include "proto/copy.h"
#include "proto/element.h"
#include "proto/element_atomic.h"
#include "proto/lock.h"
#include "proto/pattern.h"
#include "proto/ring.h"
#include "proto/shared.h"

enum op_kind {
    OP_PUT = 1,
    OP_GET,
    OP_PUBLISH, /* a put of a ring record, whose first word lands last */
    OP_COUNTS,  /* reads the slot's counts */
    OP_ATOMIC,  /* `operation` on each word of `type` in the range; the input is op_operands */
    OP_FETCH,   /* the same, and gives the old words */
    OP_FILL,    /* writes the operand over each word of `type` */

    /* The input of the rest begins with an op_preface. */
    OP_SCATTER, /* `length` packed bytes into the array at `offset`; with a `type`, accumulates */
    OP_GATHER,
    /* The rest are petitions, which the slot's daemon answers with a 64-bit `enum answer`. */
    OP_TEACH, /* `length` bytes of a pattern for it to keep, from byte `first` on */
    OP_LOCK,  /* a lock_wish in `operation`, a mode in `type`; no `length` means the whole slot */
    OP_WATCH, /* asks for a nudge at the slot's next change */
};

enum answer {
    ANSWER_DONE,
    ANSWER_INHERITED, /* the lock is taken, from a holder who died */
    ANSWER_BUSY,
    ANSWER_NOT_HELD,
    ANSWER_HELD_ALREADY,
    ANSWER_NO_ROOM,
    ANSWER_MALFORMED,
};

struct op_operands {
    uint64_t operand, expected;
};

struct op_preface {
    uint64_t session; /* the sender's own daemon sets these two */
    uint32_t user;
    uint32_t thread;  /* that holds a lock; 0 if the whole session does */
    uint64_t pattern; /* the sender's number for one that it has taught */
    uint64_t first;   /* of the pattern's elements */
};

enum op_flag {
    OP_COUNTED = 1 << 0,   /* ends a transfer: both slots count it */
    OP_ORDERED = 1 << 1,   /* takes effect after all earlier ops of its lane */
    OP_CHAINED = 1 << 2,   /* fails if the op before it did */
    OP_LAZY = 1 << 3,      /* nobody waits for it, so its acknowledgement can wait for company */
    OP_PLACED = 1 << 4,    /* between daemons only: RMA has moved the bytes */
    OP_FENCED = 1 << 5,    /* as OP_ORDERED, and so do all later ops */
    OP_DESCRIBED = 1 << 6, /* a pattern without indices follows the preface */
    OP_FOLLOWED = 1 << 7,  /* the next op continues it: it is worth one batch, and lost with it */
};

/* In a lane, the record goes on with an offset into the slot `local`, or if that is 0 with room
 * for the input, which the output overwrites. Between daemons it goes on with the input. */
struct op {
    uint32_t size; /* of the whole record */
    uint8_t kind;
    uint8_t flags;
    uint8_t type : 4, operation : 4;
    uint8_t fate;    /* set by the daemon if the op failed */
    uint32_t target; /* a handle; between daemons, the importer's number for it */
    uint32_t local;  /* a handle; between daemons, the number that the answer repeats */
    uint64_t offset;
    uint64_t length;
};
_Static_assert(sizeof(struct op) == 32, "shared between processes");

enum op_verdict { OP_VALID, OP_MALFORMED, OP_OUT_OF_RANGE, OP_READ_ONLY };

ALWAYS_INLINE bool op_writes(const struct op *op) {
    if (op->kind <= OP_COUNTS)
        return op->kind == OP_PUT || op->kind == OP_PUBLISH;
    if (op->kind == OP_LOCK)
        return op->length || op->type == SLOTCOMM_EXCLUSIVE;
    return op->kind == OP_FETCH ? op->operation != ELEMENT_ATOMIC_LOAD : op->kind <= OP_SCATTER;
}

ALWAYS_INLINE bool op_has_preface(const struct op *op) {
    return op->kind >= OP_SCATTER;
}

ALWAYS_INLINE bool op_is_petition(const struct op *op) {
    return op->kind >= OP_TEACH;
}

/* Whether it needs range locks, so that the target may have to put it off. */
ALWAYS_INLINE bool op_may_park(const struct op *op) {
    return op->kind == OP_SCATTER && op->type;
}

/* The size of an integer `type`. */
ALWAYS_INLINE size_t op_width(const struct op *op) {
    return (size_t)1 << (op->type - SLOTCOMM_INT8) % 4U;
}

ALWAYS_INLINE size_t op_head_size(const struct op *op) {
    return sizeof(struct op_preface) + (op->flags & OP_DESCRIBED ? sizeof(struct pattern) : 0);
}

/* Whether RMA can do all of its work. */
ALWAYS_INLINE bool op_is_plain(const struct op *op) {
    return op->kind == OP_PUT || op->kind == OP_GET;
}

ALWAYS_INLINE uint64_t op_input_size(const struct op *op) {
    if (likely(op->kind <= OP_COUNTS))
        return op_writes(op) && !(op->flags & OP_PLACED) ? op->length : 0;
    if (!op_has_preface(op))
        return sizeof(struct op_operands);
    return op_head_size(op) + (op->kind == OP_SCATTER || op->kind == OP_TEACH ? op->length : 0);
}

ALWAYS_INLINE uint64_t op_output_size(const struct op *op) {
    if (likely(op->kind < OP_COUNTS))
        return op->kind == OP_GET && !(op->flags & OP_PLACED) ? op->length : 0;
    if (op->kind == OP_FETCH || op->kind == OP_GATHER)
        return op->length;
    return op->kind == OP_COUNTS ? sizeof(struct counts) : op_is_petition(op) * sizeof(uint64_t);
}

/* Whether it gets an answer of its own, and not just an acknowledgement. */
ALWAYS_INLINE bool op_is_answered(const struct op *op) {
    return op_output_size(op) || op_may_park(op);
}

ALWAYS_INLINE uint64_t op_record_size(uint64_t tail) {
    return sizeof(struct op) + align_up(tail, RING_ALIGNMENT);
}

ALWAYS_INLINE enum op_verdict op_check(const struct op *op, uint64_t slot_size, bool writable) {
    uint64_t reach = op->length;
    switch (op->kind) {
    case OP_PUT:
    case OP_GET:
    case OP_COUNTS:
        break;
    case OP_PUBLISH:
        if (op->length < RING_ALIGNMENT || op->offset % RING_ALIGNMENT)
            return OP_MALFORMED;
        break;
    case OP_ATOMIC:
    case OP_FETCH:
        if (!element_atomic_fits(op->operation, op_width(op), op->length) || !op->length)
            return OP_MALFORMED;
        break;
    case OP_FILL:
        if (op->length % op_width(op))
            return OP_MALFORMED;
        break;
    case OP_SCATTER:
    case OP_GATHER:
    case OP_TEACH:
    case OP_WATCH:
        if (op->type && !element_fits(op->type, op->operation))
            return OP_MALFORMED;
        reach = 0; /* the pattern decides */
        break;
    case OP_LOCK:
        if ((op->length && op->length != sizeof(uint64_t)) || op->operation > LOCK_RELEASE)
            return OP_MALFORMED;
        break;
    default:
        return OP_MALFORMED;
    }
    if (unlikely(!range_fits(op->offset, reach, slot_size)))
        return OP_OUT_OF_RANGE;
    return unlikely(op_writes(op) && !writable) ? OP_READ_ONLY : OP_VALID;
}

/* The rest of the check, for a slot whose first byte lies `skew` bytes after a multiple of 8. */
ALWAYS_INLINE bool op_is_aligned(const struct op *op, unsigned skew) {
    if (op->kind == OP_ATOMIC || op->kind == OP_FETCH)
        return !((op->offset + skew) & (op_width(op) - 1));
    bool has_word = op->kind == OP_PUBLISH || (op->kind == OP_LOCK && op->length);
    return !has_word || (op->offset + skew) % sizeof(uint64_t) == 0;
}

/* The most that one record may cover, which bounds the work that it asks of a daemon. */
ALWAYS_INLINE uint64_t op_max_length(const struct op *op) {
    if (op->kind == OP_FILL)
        return MAX_FILL;
    return op_has_preface(op) ? MAX_INLINE - op_head_size(op) : MAX_INLINE;
}

ALWAYS_INLINE void op_apply_atomic(const struct op *op, uint8_t *word, struct op_operands operands,
                                   uint8_t *old) {
    size_t width = op_width(op);
    for (size_t at = 0; at < op->length; at += width) {
        uint64_t value =
            element_atomic(op->operation, width, word + at, operands.operand, operands.expected);
        if (op->kind == OP_FETCH && width == sizeof value)
            memcpy(old + at, &value, sizeof value);
        else if (op->kind == OP_FETCH)
            memcpy(old + at, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
    }
}

/* Applies a valid op without a preface to a slot's bytes. The caller counts it and rings the bell.
 */
ALWAYS_INLINE void op_apply(const struct op *op, struct slot_header *header, uint8_t *data,
                            const void *input, void *output) {
    uint8_t *place = data + op->offset;
    switch (op->kind) {
    case OP_PUT:
        copy_bytes(place, input, op->length);
        break;
    case OP_GET:
        copy_bytes(output, place, op->length);
        break;
    case OP_PUBLISH: {
        uint32_t first;
        if (!input) /* a sanitizer's build cannot see that a get never comes here */
            __builtin_unreachable();
        memcpy(&first, input, sizeof first);
        copy_bytes(place + sizeof first, (const char *)input + sizeof first,
                   op->length - sizeof first);
        ring_publish(place, first);
        break;
    }
    case OP_COUNTS: {
        struct counts counts = slot_header_counts(header);
        memcpy(output, &counts, sizeof counts);
        break;
    }
    case OP_ATOMIC:
    case OP_FETCH:
        op_apply_atomic(op, place, *(const struct op_operands *)input, output);
        break;
    case OP_FILL:
        element_fill(place, &((const struct op_operands *)input)->operand, op_width(op),
                     op->length / op_width(op));
        break;
    default:
        __builtin_unreachable();
    }
}

/* The range locks that a run of a scatter's elements needs. */
uint32_t op_ranges(const struct op *op, const struct pattern *far, uint64_t first);

/* Applies a scatter or gather to the elements of `far` from `first` on, which the caller has
 * checked and locked. `memory` holds the other side's elements: those of `near`, or if that is NULL
 * the run alone. */
void op_apply_pattern(const struct op *op, uint8_t *data, const struct pattern *far, uint64_t first,
                      const struct pattern *near, void *memory);
