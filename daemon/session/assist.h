/* The daemon's side of proto/assist.h. */
#pragma once

#include "daemon/session/session.h"

void assist_kick(struct session *session);
void assist_end(struct session *session);

/* Does a little of one client's job, and says whether there was any. */
bool assists_turn(void);
/* Whether the loop must stay awake to look for jobs. */
bool assists_are_watched(void);
