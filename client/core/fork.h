/* Keeps a forked child out of its parent's sessions and adopted memory. */
#pragma once

#include "client/core/session.h"

void fork_watch(slotcomm_session *session);
void fork_forget(slotcomm_session *session);
