/* Raising signals. */
#pragma once

#include "client/rma/atomic.h"

/* Checks the signal, and gives its op. */
int signal_check(const slotcomm_signal *signal, struct op *out);
