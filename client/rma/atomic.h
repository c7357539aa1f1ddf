/* Ops on words. */
#pragma once

#include "client/core/route.h"

ALWAYS_INLINE struct op atomic_op(enum op_kind kind, enum element_atomic_kind operation,
                                  size_t offset, size_t width) {
    return (struct op){.kind = kind,
                       .type = element_unsigned(width),
                       .operation = operation,
                       .offset = offset,
                       .length = width};
}

/* Whether a word can be changed in place: the common case of all that route_check tests. */
ALWAYS_INLINE bool word_is_at_hand(const slotcomm_slot *slot, size_t offset, size_t width) {
    return likely(slot && !slot->route && slot->writable && range_fits(offset, width, slot->size) &&
                  !((offset + slot->skew) & (width - 1)) && slot_fate(slot) == FATE_LIVE);
}

/* Refuses all but integers of at least `narrowest` bytes. */
int word_check_type(unsigned type, size_t narrowest);

/* Sets the op's length to `count` of its words, and checks it. */
int words_check(const slotcomm_slot *slot, struct op *op, size_t count);

/* Starts a checked atomic or fill of any length, as route does. */
int words_route(slotcomm_slot *slot, const struct op *op, const struct near *near);
