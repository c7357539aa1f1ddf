/* Says in which call a rank sleeps and for whom, for `slotcomm waits`. */
#pragma once

#include "client/core/session.h"

void group_explain_wait(struct party *party, const struct bell *bell, struct wait_note *note);
