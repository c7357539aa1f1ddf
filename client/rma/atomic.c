#include "client/rma/atomic.h"

#include "client/core/question.h"

_Static_assert((int)SLOTCOMM_ATOMIC_LOAD == (int)ELEMENT_ATOMIC_LOAD &&
                   (int)SLOTCOMM_ATOMIC_ADD == (int)ELEMENT_ATOMIC_ADD &&
                   (int)SLOTCOMM_ATOMIC_MAX == (int)ELEMENT_ATOMIC_MAX_SIGNED,
               "one numbering");

int word_check_type(unsigned type, size_t narrowest) {
    if (type <= SLOTCOMM_UINT64 && element_size(type) >= narrowest)
        return 0;
    return fail(SLOTCOMM_EINVAL, "the type %s does not fit; use an integer of %zu to 64 bits",
                element_type_name(type), 8 * narrowest);
}

int words_check(const slotcomm_slot *slot, struct op *op, size_t count) {
    if (__builtin_mul_overflow(count, op_width(op), &op->length))
        return fail(SLOTCOMM_ERANGE, "%zu words of %zu bytes overflow; check the count", count,
                    op_width(op));
    return route_check(slot, op);
}

int words_route(slotcomm_slot *slot, const struct op *op, const struct near *near) {
    uint64_t most = op_max_length(op), done = 0;
    if (!slot->route || op->length <= most)
        return route(slot, op, near);
    int code = 0;
    while (!code && done < op->length) {
        struct op piece = *op;
        struct near part = *near;
        piece.offset += done;
        piece.length = MIN(op->length - done, most);
        if (done + piece.length < op->length)
            piece.flags = (piece.flags & ~OP_COUNTED) | OP_FOLLOWED;
        part.output = near->output ? (uint8_t *)near->output + done : NULL;
        code = route_there(slot, &piece, &part);
        done += code ? 0 : piece.length;
    }
    return route_conclude(code, done, slot, near);
}

static NOINLINE int perform_in_general(slotcomm_slot *slot, size_t offset, unsigned type,
                                       unsigned operation, struct op_operands operands, void *old,
                                       bool waits) {
    int code = word_check_type(type, sizeof(uint32_t));
    if (code)
        return code;
    uint64_t unwanted;
    bool fetches = old || operation == ELEMENT_ATOMIC_LOAD;
    struct op op = atomic_op(fetches ? OP_FETCH : OP_ATOMIC, operation, offset, element_size(type));
    if ((code = route_check(slot, &op)))
        return code;
    if (!slot->route)
        return route_ask(slot, &op, &operands, old ?: &unwanted);
    if (waits)
        return question_ask(slot, &op, operands, old ?: &unwanted);
    return route_there(slot, &op, &(struct near){.input = &operands, .output = old});
}

ALWAYS_INLINE int perform_at_hand(slotcomm_slot *slot, size_t offset, size_t width,
                                  unsigned operation, struct op_operands operands, void *old) {
    struct op op = atomic_op(OP_FETCH, operation, offset, width);
    uint64_t value = 0;
    if (old) {
        op_apply_atomic(&op, slot->data + offset, operands, (uint8_t *)&value);
        memcpy(old, &value, width);
    } else { /* on x86-64, a bit operation whose result is used is a compare-and-swap loop */
        element_atomic(operation, width, slot->data + offset, operands.operand, operands.expected);
    }
    return operation == ELEMENT_ATOMIC_LOAD ? 0 : slot_ring(slot);
}

ALWAYS_INLINE int perform(slotcomm_slot *slot, size_t offset, unsigned type, unsigned operation,
                          struct op_operands operands, void *old, bool waits) {
    if ((type == SLOTCOMM_INT64 || type == SLOTCOMM_UINT64) && word_is_at_hand(slot, offset, 8))
        return perform_at_hand(slot, offset, 8, operation, operands, old);
    if ((type == SLOTCOMM_INT32 || type == SLOTCOMM_UINT32) && word_is_at_hand(slot, offset, 4))
        return perform_at_hand(slot, offset, 4, operation, operands, old);
    return perform_in_general(slot, offset, type, operation, operands, old, waits);
}

ALWAYS_INLINE int update(slotcomm_slot *slot, size_t offset, unsigned type, unsigned kind,
                         uint64_t operand, void *old, bool waits) {
    struct op_operands operands = {operand, 0};
    if (likely(kind == SLOTCOMM_ATOMIC_ADD))
        return perform(slot, offset, type, ELEMENT_ATOMIC_ADD, operands, old, waits);
    if (kind < SLOTCOMM_ATOMIC_LOAD || kind > SLOTCOMM_ATOMIC_MAX ||
        kind == ELEMENT_ATOMIC_COMPARE_SWAP)
        return fail(SLOTCOMM_EINVAL, "%u is no kind of atomic; pass a SLOTCOMM_ATOMIC_ constant",
                    kind);
    if (kind >= SLOTCOMM_ATOMIC_MIN && type >= SLOTCOMM_UINT8)
        kind += ELEMENT_ATOMIC_MIN_UNSIGNED - ELEMENT_ATOMIC_MIN_SIGNED;
    return perform(slot, offset, type, kind, operands, old, waits);
}

int slotcomm_atomic(slotcomm_slot *slot, size_t offset, slotcomm_type type,
                    slotcomm_atomic_kind kind, uint64_t operand, void *old) {
    return update(slot, offset, type, kind, operand, old, true);
}

int slotcomm_atomic_start(slotcomm_slot *slot, size_t offset, slotcomm_type type,
                          slotcomm_atomic_kind kind, uint64_t operand, void *old) {
    return update(slot, offset, type, kind, operand, old, false);
}

int slotcomm_compare_swap(slotcomm_slot *slot, size_t offset, slotcomm_type type, uint64_t expected,
                          uint64_t desired, void *old) {
    return perform(slot, offset, type, ELEMENT_ATOMIC_COMPARE_SWAP,
                   (struct op_operands){desired, expected}, old, true);
}

int slotcomm_compare_swap_start(slotcomm_slot *slot, size_t offset, slotcomm_type type,
                                uint64_t expected, uint64_t desired, void *old) {
    return perform(slot, offset, type, ELEMENT_ATOMIC_COMPARE_SWAP,
                   (struct op_operands){desired, expected}, old, false);
}

int slotcomm_order(slotcomm_session *session) {
    if (unlikely(!session || session->forked))
        return session_check(session);
    /* Copies within the node are plain loads and stores, which later stores must not overtake. */
    atomic_thread_fence(memory_order_acq_rel);
    for (struct lane *lane = lanes_first(session); lane; lane = lane->next)
        if (lane->producer != SHARED_PRODUCER && lane->producer == thread_number())
            lane->fenced = true;
    return 0;
}
