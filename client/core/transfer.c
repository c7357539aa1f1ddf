#include "client/core/transfer.h"

#include "client/core/flush.h"
#include "client/core/request.h"
#include "client/core/stage.h"

ALWAYS_INLINE struct op plain(enum op_kind kind, size_t offset, size_t size) {
    return (struct op){.kind = kind, .flags = OP_COUNTED, .offset = offset, .length = size};
}

ALWAYS_INLINE int check(const slotcomm_slot *dst, const slotcomm_slot *src,
                        const slotcomm_piece *piece) {
    struct op put = plain(OP_PUT, piece->dst_offset, piece->size),
              get = plain(OP_GET, piece->src_offset, piece->size);
    int code = route_check(dst, &put) ?: route_check(src, &get);
    if (unlikely(!code && dst->session != src->session))
        return fail(SLOTCOMM_EINVAL,
                    "the slots belong to different sessions; import one into the other's");
    return code;
}

/* Two handles of one slot can map it at different addresses, which would hide an overlap. */
ALWAYS_INLINE const uint8_t *source_bytes(const slotcomm_slot *dst, const slotcomm_slot *src) {
    return src->id == dst->id ? dst->data : src->data;
}

ALWAYS_INLINE int start(slotcomm_slot *dst, slotcomm_slot *src, const slotcomm_piece *piece,
                        slotcomm_request *request) {
    if (!src->route) {
        struct op put = plain(OP_PUT, piece->dst_offset, piece->size);
        return route(
            dst, &put,
            &(struct near){src, source_bytes(dst, src) + piece->src_offset, NULL, request});
    }
    if (dst->route)
        return stage_relay(dst, src, piece, request);
    struct op get = plain(OP_GET, piece->src_offset, piece->size);
    return route(src, &get, &(struct near){dst, NULL, dst->data + piece->dst_offset, request});
}

int transfer_check(const slotcomm_slot *dst, const slotcomm_slot *src,
                   const slotcomm_piece *piece) {
    return check(dst, src, piece);
}

int transfer_start(slotcomm_slot *dst, slotcomm_slot *src, const slotcomm_piece *piece,
                   slotcomm_request *request) {
    return start(dst, src, piece, request);
}

/* The three calls below begin with the case of a few bytes, within the node, by a thread that has
 * its tallies. It makes no call, and so saves no register; all else takes the general path. */

ALWAYS_INLINE _Atomic uint64_t *quick_tally(const slotcomm_slot *slot, const struct op *op) {
    if (unlikely(!slot))
        return NULL;
    const struct use *use = &slot->uses[thread_seat];
    bool fits = op->length <= COPY_INLINE_LIMIT && op_check(op, slot->size, true) == OP_VALID;
    return likely(fits && slot_fate(slot) == FATE_LIVE) ? op_writes(op) ? use->received : use->sent
                                                        : NULL;
}

static NOINLINE int wake(const slotcomm_slot *first, const slotcomm_slot *second) {
    return slot_ring(first) ?: slot_ring(second);
}

ALWAYS_INLINE int ring(const slotcomm_slot *first, const slotcomm_slot *second) {
    const struct bell *a = &first->header->bell, *b = &second->header->bell;
    return unlikely(bell_seems_armed(a) || bell_seems_armed(b)) ? wake(first, second) : 0;
}

static NOINLINE int memcpy_in_general(slotcomm_slot *dst, size_t dst_offset, slotcomm_slot *src,
                                      size_t src_offset, size_t size) {
    slotcomm_piece piece = {dst_offset, src_offset, size};
    return check(dst, src, &piece) ?: start(dst, src, &piece, NULL);
}

int slotcomm_memcpy(slotcomm_slot *dst, size_t dst_offset, slotcomm_slot *src, size_t src_offset,
                    size_t size) {
    struct op put = plain(OP_PUT, dst_offset, size), get = plain(OP_GET, src_offset, size);
    _Atomic uint64_t *received = quick_tally(dst, &put),
                     *sent = received ? quick_tally(src, &get) : NULL;
    if (unlikely(!sent || dst->session != src->session))
        return memcpy_in_general(dst, dst_offset, src, src_offset, size);
    op_apply(&put, dst->header, dst->data, src->data + src_offset, NULL);
    tally_add(received, 1);
    tally_add(sent, 1);
    return ring(dst, src);
}

static NOINLINE int put_in_general(slotcomm_slot *dst, size_t offset, const void *src,
                                   size_t size) {
    struct op put = plain(OP_PUT, offset, size);
    int code = route_check(dst, &put)
                   ?: !src && size
                      ? fail(SLOTCOMM_EINVAL, "the source is NULL; pass a valid pointer")
                      : 0;
    return code ?: route(dst, &put, &(struct near){.input = src});
}

int slotcomm_put(slotcomm_slot *dst, size_t offset, const void *src, size_t size) {
    struct op put = plain(OP_PUT, offset, size);
    _Atomic uint64_t *received = quick_tally(dst, &put);
    if (unlikely(!received || !src))
        return put_in_general(dst, offset, src, size);
    op_apply(&put, dst->header, dst->data, src, NULL);
    tally_add(received, 1);
    return slot_ring(dst);
}

static NOINLINE int get_in_general(void *dst, slotcomm_slot *src, size_t offset, size_t size) {
    struct op get = plain(OP_GET, offset, size);
    int code = route_check(src, &get)
                   ?: !dst && size
                      ? fail(SLOTCOMM_EINVAL, "the destination is NULL; pass a valid pointer")
                      : 0;
    return code ?: route(src, &get, &(struct near){.output = dst});
}

int slotcomm_get(void *dst, slotcomm_slot *src, size_t offset, size_t size) {
    struct op get = plain(OP_GET, offset, size);
    _Atomic uint64_t *sent = quick_tally(src, &get);
    if (unlikely(!sent || !dst))
        return get_in_general(dst, src, offset, size);
    op_apply(&get, src->header, src->data, NULL, dst);
    tally_add(sent, 1);
    return slot_ring(src);
}

int transfer_check_batch(const slotcomm_slot *dst, const slotcomm_slot *src,
                         const slotcomm_piece *pieces, size_t count, slotcomm_request **out) {
    if (!out || (count && !pieces))
        return fail(SLOTCOMM_EINVAL, "%s is NULL; pass a valid pointer", out ? "pieces" : "out");
    *out = NULL;
    int code = transfer_check(dst, src, &(slotcomm_piece){0});
    for (size_t i = 0; !code && i < count; i++)
        if ((code = check(dst, src, &pieces[i])))
            error_set("piece %zu: %s", i, error_sentence());
    return code;
}

int slotcomm_submit(slotcomm_slot *dst, slotcomm_slot *src, const slotcomm_piece *pieces,
                    size_t count, slotcomm_request **out) {
    slotcomm_request *request;
    int code = transfer_check_batch(dst, src, pieces, count, out);
    if (code || (code = request_create(dst->session, &request)))
        return code;
    size_t started = 0;
    while (started < count && (code = transfer_start(dst, src, &pieces[started], request)) == 0)
        started++;
    if (code)
        fail_later(request, dst, src, code);
    request_let_go(request);
    if (code && !started)
        return request_free(request);
    *out = request;
    return 0;
}
