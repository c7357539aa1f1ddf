/* Moving a pattern's elements between this process and a slot. */
#pragma once

#include "client/rma/pattern.h"

struct scatter {
    slotcomm_slot *slot;
    struct op op;              /* OP_SCATTER or OP_GATHER, without its length */
    const struct pattern *far; /* in the slot */
    slotcomm_pattern *list;    /* that `far` lies in, if it has indices */
    uint8_t *memory;
    const struct pattern *near; /* in `memory`; NULL for a dense row */
    size_t near_stride;         /* set if `near` is a mere stride, and gone after the call */
};

/* Starts a checked one. */
int scatter_start(const struct scatter *scatter);
