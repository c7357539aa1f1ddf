/* Large transfers between another node and memory that the daemon cannot reach. They pass in
 * pieces through a small slot of the lane's, so copying overlaps with the network. */
#pragma once

#include "client/core/submit.h"

int stage_transfer(struct lane *lane, slotcomm_slot *far, const struct op *op,
                   const struct near *near);

/* A transfer between two slots that are both elsewhere. */
int stage_relay(slotcomm_slot *dst, slotcomm_slot *src, const slotcomm_piece *piece,
                slotcomm_request *request);
