/* Plain copies between slots. */
#pragma once

#include "client/core/route.h"

/* Whether both handles work and the piece fits them. */
int transfer_check(const slotcomm_slot *dst, const slotcomm_slot *src, const slotcomm_piece *piece);

/* Starts a checked piece. `request` may be NULL. */
int transfer_start(slotcomm_slot *dst, slotcomm_slot *src, const slotcomm_piece *piece,
                   slotcomm_request *request);
