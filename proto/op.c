#include "proto/op.h"

uint32_t op_ranges(const struct op *op, const struct pattern *far, uint64_t first) {
    if (!op_may_park(op) || !op->length)
        return 0;
    if (pattern_index_size(far))
        return ranges_covering(op->offset, far->extent);
    uint64_t start = pattern_place(far, first);
    uint64_t last = pattern_place(far, first + op->length / far->element_size - 1);
    return ranges_covering(op->offset + start, last + far->element_size - start);
}

void op_apply_pattern(const struct op *op, uint8_t *data, const struct pattern *far, uint64_t first,
                      const struct pattern *near, void *memory) {
    uint8_t *array = data + op->offset;
    size_t count = op->length / far->element_size;
    unsigned operation = op->type ? op->operation : SLOTCOMM_REPLACE;
    if (op->kind == OP_GATHER && near)
        pattern_copy(near, memory, far, array, first, count);
    else if (op->kind == OP_GATHER)
        pattern_pack(memory, far, array, first, count);
    else
        pattern_accumulate(op->type, operation, far, array, near, memory, first, count);
}
