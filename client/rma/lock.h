/* Locks that the session holds, and none of its threads in particular. */
#pragma once

#include "client/core/slot.h"

int session_try_lock(slotcomm_slot *slot, size_t place, bool *taken);
int session_unlock(slotcomm_slot *slot, size_t place);
