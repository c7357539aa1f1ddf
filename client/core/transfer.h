/* Plain copies between slots. */
#pragma once

#include "client/core/route.h"

/* Whether both handles work and the piece fits them. */
int transfer_check(const slotcomm_slot *dst, const slotcomm_slot *src, const slotcomm_piece *piece);

/* The same for the arguments of slotcomm_submit; it sets `*out` to NULL. */
int transfer_check_batch(const slotcomm_slot *dst, const slotcomm_slot *src,
                         const slotcomm_piece *pieces, size_t count, slotcomm_request **out);

/* Starts a checked piece. `request` may be NULL. */
int transfer_start(slotcomm_slot *dst, slotcomm_slot *src, const slotcomm_piece *piece,
                   slotcomm_request *request);
