/* Sentences for what has died, left or ended. Each sets the current error and gives its code. */
#pragma once

#include "client/core/slot.h"

int blame_rank(slotcomm_session *session, const struct roster *roster, uint32_t rank);
/* Names the process as a rank if it is in one of the session's groups. */
int blame_process(slotcomm_session *session, const struct identity *who, enum fate fate);
int blame_slot(const slotcomm_slot *slot, enum fate fate);
