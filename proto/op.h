/* One operation on a slot. The same record lies in a lane and travels between daemons; one
 * function checks it and one applies it, for the client and for the target's daemon alike. */
#pragma once

#include "proto/copy.h"
#include "proto/ring.h"
#include "proto/shared.h"

enum op_kind {
    OP_PUT = 1,
    OP_GET,
    OP_PUBLISH, /* a put of a ring record, whose first word lands last */
    OP_COUNTS,  /* reads the slot's counts */
};

enum op_flag {
    OP_COUNTED = 1 << 0, /* ends a transfer: both slots count it */
    OP_ORDERED = 1 << 1, /* takes effect after all earlier ops of its lane */
    OP_CHAINED = 1 << 2, /* fails if the op before it did */
    OP_LAZY = 1 << 3,    /* nobody waits for it, so its acknowledgement can wait for company */
    OP_PLACED = 1 << 4,  /* between daemons only: RMA has moved the bytes */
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
    return op->kind != OP_GET && op->kind != OP_COUNTS;
}

/* Whether RMA can do all of its work. */
ALWAYS_INLINE bool op_is_plain(const struct op *op) {
    return op->kind == OP_PUT || op->kind == OP_GET;
}

ALWAYS_INLINE uint64_t op_input_size(const struct op *op) {
    return op_writes(op) && !(op->flags & OP_PLACED) ? op->length : 0;
}

ALWAYS_INLINE uint64_t op_output_size(const struct op *op) {
    if (op->kind == OP_COUNTS)
        return sizeof(struct counts);
    return op->kind == OP_GET && !(op->flags & OP_PLACED) ? op->length : 0;
}

ALWAYS_INLINE uint64_t op_record_size(uint64_t tail) {
    return sizeof(struct op) + align_up(tail, RING_ALIGNMENT);
}

ALWAYS_INLINE enum op_verdict op_check(const struct op *op, uint64_t slot_size, bool writable) {
    switch (op->kind) {
    case OP_PUT:
    case OP_GET:
    case OP_COUNTS:
        break;
    case OP_PUBLISH:
        if (op->length < RING_ALIGNMENT || op->offset % RING_ALIGNMENT)
            return OP_MALFORMED;
        break;
    default:
        return OP_MALFORMED;
    }
    if (unlikely(!range_fits(op->offset, op->length, slot_size)))
        return OP_OUT_OF_RANGE;
    return unlikely(op_writes(op) && !writable) ? OP_READ_ONLY : OP_VALID;
}

/* Applies a valid op to a slot's bytes. The caller counts it and rings the bell. */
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
    default:
        __builtin_unreachable();
    }
}
