/* The calls that describe a scatter or gather, and their checks. */
#include "client/rma/scatter.h"

#include <inttypes.h>

static int check_and_start(const struct scatter *scatter, size_t memory_size) {
    const struct pattern *far = scatter->far;
    const struct op *op = &scatter->op;
    const char *here = op_writes(op) ? "the source" : "the destination",
               *there = op_writes(op) ? "the destination slot" : "the source slot";
    struct pattern row = {.element_size = 1, .count = far->count};
    row.extent = far->count * far->element_size;
    char why[PATTERN_WHY_SIZE];
    int code = route_check(scatter->slot, op);
    code = code
               ?: fail_pattern(pattern_check_bounds(far, scatter->slot->size - op->offset, why),
                               there, why);
    code = code ?: pattern_check_array(scatter->near ?: &row, scatter->memory, memory_size, here);
    if (!code && op->type && element_size(op->type) != far->element_size)
        return fail(SLOTCOMM_EINVAL,
                    "the pattern's elements have %" PRIu64 " bytes, but a %s has %zu; make the "
                    "pattern with the type's size",
                    far->element_size, element_type_name(op->type), element_size(op->type));
    return code ?: scatter_start(scatter);
}

static int check_pair(const slotcomm_slot *slot, const slotcomm_pattern *far,
                      const slotcomm_pattern *near) {
    if (!far && !near)
        return fail(SLOTCOMM_EINVAL, "both patterns are NULL; pass one, or use a plain transfer");
    if (slot &&
        ((far && far->session != slot->session) || (near && near->session != slot->session)))
        return fail(SLOTCOMM_EINVAL, "a pattern belongs to another session; make it in the slot's");
    if (far && near &&
        (far->shape.count != near->shape.count ||
         far->shape.element_size != near->shape.element_size))
        return fail(SLOTCOMM_EINVAL,
                    "the slot's pattern has %" PRIu64 " elements of %" PRIu64
                    " bytes and the other %" PRIu64 " of %" PRIu64 "; they must agree",
                    far->shape.count, far->shape.element_size, near->shape.count,
                    near->shape.element_size);
    return 0;
}

static int indexed(slotcomm_slot *slot, struct op op, slotcomm_pattern *far, const void *memory,
                   size_t memory_size, const slotcomm_pattern *near) {
    struct pattern row;
    char why[PATTERN_WHY_SIZE];
    int code = check_pair(slot, far, near);
    if (code)
        return code;
    if (!far) /* cannot fail, as `near` has that many */
        pattern_init_contiguous(&row, near->shape.element_size, 0, near->shape.count, why);
    return check_and_start(&(struct scatter){slot, op, far ? &far->shape : &row,
                                             far && pattern_index_size(&far->shape) ? far : NULL,
                                             (uint8_t *)memory, near ? &near->shape : NULL, 0},
                           memory_size);
}

static int strided(slotcomm_slot *slot, struct op op, size_t far_stride, const void *memory,
                   size_t near_stride, size_t size, size_t count) {
    struct pattern far, near;
    char why[PATTERN_WHY_SIZE];
    bool dense = near_stride == 1;
    int code = pattern_init_strided(&far, size, far_stride, count, why)
                   ?: dense ? 0
                            : pattern_init_strided(&near, size, near_stride, count, why);
    return fail_pattern(code, "the transfer", why)
               ?: check_and_start(&(struct scatter){slot, op, &far, NULL, (uint8_t *)memory,
                                                    dense ? NULL : &near, dense ? 0 : near_stride},
                                  SIZE_MAX);
}

int slotcomm_put_indexed(slotcomm_slot *dst, size_t offset, slotcomm_pattern *dst_pattern,
                         const void *src, size_t src_size, slotcomm_pattern *src_pattern) {
    return indexed(dst, (struct op){.kind = OP_SCATTER, .offset = offset}, dst_pattern, src,
                   src_size, src_pattern);
}

int slotcomm_get_indexed(void *dst, size_t dst_size, slotcomm_pattern *dst_pattern,
                         slotcomm_slot *src, size_t offset, slotcomm_pattern *src_pattern) {
    return indexed(src, (struct op){.kind = OP_GATHER, .offset = offset}, src_pattern, dst,
                   dst_size, dst_pattern);
}

int slotcomm_put_strided(slotcomm_slot *dst, size_t offset, size_t dst_stride, const void *src,
                         size_t src_stride, size_t element_size, size_t count) {
    return strided(dst, (struct op){.kind = OP_SCATTER, .offset = offset}, dst_stride, src,
                   src_stride, element_size, count);
}

int slotcomm_get_strided(void *dst, size_t dst_stride, slotcomm_slot *src, size_t offset,
                         size_t src_stride, size_t element_size, size_t count) {
    return strided(src, (struct op){.kind = OP_GATHER, .offset = offset}, src_stride, dst,
                   dst_stride, element_size, count);
}

static int accumulating_op(size_t offset, unsigned type, unsigned operation, struct op *out) {
    *out = (struct op){.kind = OP_SCATTER, .type = type, .operation = operation, .offset = offset};
    if (element_fits(type, operation))
        return 0;
    return fail(SLOTCOMM_EINVAL,
                "the operator %s does not fit the type %s; pass constants from "
                "<slotcomm/element.h>, and bit operations only with integers",
                element_operator_name(operation), element_type_name(type));
}

int slotcomm_accumulate(slotcomm_slot *dst, size_t offset, const void *src, size_t count,
                        slotcomm_type type, slotcomm_operator operation) {
    struct op op;
    return accumulating_op(offset, type, operation, &op)
               ?: strided(dst, op, 1, src, 1, element_size(type), count);
}

int slotcomm_accumulate_indexed(slotcomm_slot *dst, size_t offset, slotcomm_pattern *dst_pattern,
                                const void *src, size_t src_size, slotcomm_pattern *src_pattern,
                                slotcomm_type type, slotcomm_operator operation) {
    struct op op;
    return accumulating_op(offset, type, operation, &op)
               ?: indexed(dst, op, dst_pattern, src, src_size, src_pattern);
}
