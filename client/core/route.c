#include "client/core/route.h"

#include "client/core/blame.h"
#include "client/core/flush.h"
#include "client/core/request.h"
#include <inttypes.h>

int route_refuse(const slotcomm_slot *slot, const struct op *op) {
    if (!slot)
        return fail(SLOTCOMM_EINVAL,
                    "a slot is NULL; pass a handle from alloc, wrap, adopt, import or lookup");
    enum fate fate = slot_fate(slot);
    if (fate != FATE_LIVE)
        return blame_slot(slot, fate);
    switch (op_check(op, slot->size, slot->writable)) {
    case OP_OUT_OF_RANGE:
        return fail(SLOTCOMM_ERANGE,
                    "%" PRIu64 " bytes at offset %" PRIu64
                    " %s the %s slot, which has %zu; check the offset and the size",
                    op->length, op->offset,
                    op->offset + op->length < op->offset ? "overflow and pass the end of"
                                                         : "pass the end of",
                    op_writes(op) ? "destination" : "source", slot->size);
    case OP_VALID:
        return fail_misaligned(op->offset, op->kind == OP_LOCK ? op->length : op_width(op));
    case OP_READ_ONLY:
        return fail(
            SLOTCOMM_EREADONLY,
            "the slot's token is read-only; ask its owner for one with SLOTCOMM_READ_WRITE");
    default:
        return fail(SLOTCOMM_EINVAL, "the operation is malformed");
    }
}

int route_there(slotcomm_slot *far, const struct op *op, const struct near *near) {
    return route_there_inline(far, op, near);
}

int route_ask(slotcomm_slot *slot, const struct op *op, const void *input, void *output) {
    int code = route_check(slot, op);
    if (code || !slot->route)
        return code ?: route(slot, op, &(struct near){.input = input, .output = output});
    slotcomm_request request = {.session = slot->session};
    return request_finish(&request,
                          route_there(slot, op, &(struct near){NULL, input, output, &request}));
}

int route_conclude(int code, bool started, slotcomm_slot *far, const struct near *near) {
    struct lane *lane = NULL;
    if (!code || !started)
        return code;
    fail_later(near->request, far, near->slot, code);
    if (far->route && submit_lane_to(far, &lane) == 0)
        lane->abandoned = code;
    return 0;
}
