/* Collectives that only move bytes. Each is a trade: this rank has a span for every rank, and a
 * span to fill from every rank, of which any may be empty. */
#pragma once

#include "client/group/collective.h"

struct trade {
    struct call_shape shape;
    struct round *round;
    struct span *out, *in; /* by rank, empty at first */
    bool varied;           /* the sizes are not implied by the shape, and must be compared */
};

/* After success, trade_run must follow. */
int trade_begin(slotcomm_group *group, struct trade *trade);
/* `code` is this rank's verdict on its own arguments. */
int trade_run(struct trade *trade, int code);
