/* Short-lived slots that the daemon lends, so that others can measure the way to it. */
#pragma once

#include "proto/token.h"

/* The user is charged for it. */
int scratch_lend(uint32_t uid, struct token *out);
void scratches_close(void);
