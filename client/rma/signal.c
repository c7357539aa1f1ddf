#include "client/rma/signal.h"

#include "client/core/flush.h"
#include "client/core/request.h"
#include "client/core/transfer.h"

ALWAYS_INLINE struct op signal_op(const slotcomm_signal *signal, size_t width) {
    return atomic_op(OP_ATOMIC, signal->add ? ELEMENT_ATOMIC_ADD : ELEMENT_ATOMIC_STORE,
                     signal->offset, width);
}

int signal_check(const slotcomm_signal *signal, struct op *out) {
    if (!signal)
        return fail(SLOTCOMM_EINVAL, "the signal is NULL; pass a valid pointer");
    unsigned type = signal->type ?: SLOTCOMM_UINT64;
    int code = word_check_type(type, sizeof(uint32_t));
    if (!code) {
        *out = signal_op(signal, element_size(type));
        code = words_check(signal->slot, out, signal->count ?: 1);
    }
    if (code)
        error_set("signal: %s", error_sentence());
    return code;
}

ALWAYS_INLINE bool is_at_hand(const slotcomm_signal *signal) {
    return signal && (!signal->type || signal->type == SLOTCOMM_UINT64) && signal->count <= 1 &&
           word_is_at_hand(signal->slot, signal->offset, sizeof(uint64_t));
}

ALWAYS_INLINE int raise_at_hand(const slotcomm_signal *signal) {
    struct op op = signal_op(signal, sizeof(uint64_t));
    slotcomm_slot *slot = signal->slot;
    op_apply(&op, slot->header, slot->data, &(struct op_operands){signal->value, 0}, NULL);
    return slot_ring(slot);
}

static int send_signal(const slotcomm_signal *signal, struct op op, enum op_flag flag,
                       slotcomm_request *request) {
    op.flags = flag;
    return words_route(
        signal->slot, &op,
        &(struct near){.input = &(struct op_operands){signal->value, 0}, .request = request});
}

int slotcomm_raise(const slotcomm_signal *signal) {
    struct op op;
    if (is_at_hand(signal))
        return raise_at_hand(signal);
    return signal_check(signal, &op) ?: send_signal(signal, op, OP_ORDERED, NULL);
}

/* Transfers and the signal that ends them. */
struct delivery {
    slotcomm_slot *dst, *src; /* without `src`, one piece from `memory` */
    const void *memory;
    const slotcomm_piece *pieces;
    size_t count;
    const slotcomm_signal *signal;
    struct op signal_op;
    size_t started;
};

static int check(struct delivery *delivery) {
    int code = signal_check(delivery->signal, &delivery->signal_op);
    if (!code && delivery->signal->slot->session != delivery->dst->session)
        return fail(SLOTCOMM_EINVAL,
                    "the signal's slot belongs to another session; import it into the data's");
    return code;
}

static struct op put_of(const slotcomm_piece *piece) {
    return (struct op){.kind = OP_PUT,
                       .flags = OP_COUNTED | OP_FOLLOWED,
                       .offset = piece->dst_offset,
                       .length = piece->size};
}

static int start_piece(const struct delivery *delivery, const slotcomm_piece *piece,
                       slotcomm_request *request) {
    slotcomm_slot *dst = delivery->dst, *src = delivery->src;
    if (src && (src->route || !dst->route))
        return transfer_start(dst, src, piece, request);
    struct op put = put_of(piece);
    return route(
        dst, &put,
        &(struct near){src, src ? src->data + piece->src_offset : delivery->memory, NULL, request});
}

static int start_pieces(struct delivery *delivery, slotcomm_request *request) {
    int code = 0;
    while (delivery->started < delivery->count &&
           !(code = start_piece(delivery, &delivery->pieces[delivery->started], request)))
        delivery->started++;
    return code;
}

static int deliver(struct delivery *delivery, slotcomm_request *request) {
    slotcomm_slot *dst = delivery->dst, *src = delivery->src;
    bool from_afar = src && src->route;
    bool chains = !from_afar && dst->route && dst->link == delivery->signal->slot->link;
    int code;
    if (chains || !(from_afar || dst->route)) {
        code = start_pieces(delivery, request);
    } else {
        slotcomm_request arrival = {.session = dst->session};
        code = request_finish(&arrival, start_pieces(delivery, &arrival));
    }
    /* A chain has only one link back. An empty put fails if any piece before it did, as both slots
     * then stay failed, or else the pieces were followed. */
    if (!code && chains && (delivery->count > 1 || delivery->pieces->size > MAX_INLINE))
        code = route_there(dst, &(struct op){.kind = OP_PUT, .flags = OP_CHAINED | OP_FOLLOWED},
                           &(struct near){src, src ? src->data : NULL, NULL, request});
    code = code
               ?: send_signal(delivery->signal, delivery->signal_op,
                              chains && delivery->count ? OP_CHAINED : 0, request);
    if (!code || !delivery->started)
        return code;
    fail_later(request, dst, src, code);
    return 0;
}

static NOINLINE int put_in_general(slotcomm_slot *dst, size_t offset, const void *src, size_t size,
                                   const slotcomm_signal *signal) {
    slotcomm_piece piece = {offset, 0, size};
    struct delivery delivery = {dst, NULL, src, &piece, 1, .signal = signal};
    struct op put = put_of(&piece);
    if (!src && size)
        return fail(SLOTCOMM_EINVAL, "the source is NULL; pass a valid pointer");
    return route_check(dst, &put) ?: check(&delivery) ?: deliver(&delivery, NULL);
}

int slotcomm_put_signal(slotcomm_slot *dst, size_t offset, const void *src, size_t size,
                        const slotcomm_signal *signal) {
    if (is_at_hand(signal) && dst && !dst->route && dst->session == signal->slot->session)
        return slotcomm_put(dst, offset, src, size) ?: raise_at_hand(signal);
    return put_in_general(dst, offset, src, size, signal);
}

int slotcomm_memcpy_signal(slotcomm_slot *dst, size_t dst_offset, slotcomm_slot *src,
                           size_t src_offset, size_t size, const slotcomm_signal *signal) {
    slotcomm_piece piece = {dst_offset, src_offset, size};
    struct delivery delivery = {dst, src, NULL, &piece, 1, .signal = signal};
    return transfer_check(dst, src, &piece) ?: check(&delivery) ?: deliver(&delivery, NULL);
}

int slotcomm_submit_signal(slotcomm_slot *dst, slotcomm_slot *src, const slotcomm_piece *pieces,
                           size_t count, const slotcomm_signal *signal, slotcomm_request **out) {
    static const slotcomm_piece NOTHING;
    struct delivery delivery = {dst, src, NULL, count ? pieces : &NOTHING, count, .signal = signal};
    slotcomm_request *request = NULL;
    int code = transfer_check_batch(dst, src, pieces, count, out) ?: check(&delivery);
    if (code || (code = request_create(dst->session, &request)))
        return code;
    code = deliver(&delivery, request);
    if (code)
        fail_later(request, dst, src, code);
    request_let_go(request);
    if (code)
        return request_free(request);
    *out = request;
    return 0;
}

int slotcomm_fill(slotcomm_slot *dst, size_t offset, const void *value, size_t value_size,
                  size_t count) {
    struct op_operands operands = {0};
    if (!value)
        return fail_null("value");
    if (value_size > sizeof operands.operand || __builtin_popcountl(value_size) != 1)
        return fail(SLOTCOMM_EINVAL, "a value to fill with has 1, 2, 4 or 8 bytes, not %zu",
                    value_size);
    memcpy(&operands.operand, value, value_size);
    struct op op = {.kind = OP_FILL,
                    .flags = OP_COUNTED,
                    .type = element_unsigned(value_size),
                    .offset = offset};
    return words_check(dst, &op, count)
               ?: words_route(dst, &op, &(struct near){.input = &operands});
}
