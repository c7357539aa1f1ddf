/* What a slot really costs, which is more than the bytes that were asked for. */
#pragma once

#include "daemon/memory/user.h"
#include "proto/frame.h"

struct slot_cost {
    struct charge bytes, slot, mappings;
};

/* Whether it lies in an arena. */
bool slot_is_carved(size_t size, enum slot_kind kind);

/* After an error too, what was taken must be returned. */
int slot_cost_take(struct slot_cost *cost, uint32_t uid, size_t size, enum slot_kind kind);
void slot_cost_return(struct slot_cost *cost);
