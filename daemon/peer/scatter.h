/* A peer's scatters and gathers. An accumulate whose range a client holds is parked, with those of
 * its session that follow it on that slot; no other op waits for it. */
#pragma once

#include "daemon/peer/export.h"

/* Applies, counts and answers a checked op, now or later. */
void scatter_serve(struct export *export, const struct op *op);

/* Tries the peer's parked ops again, and says whether any has gone. */
bool scatters_retry(struct peer *peer);

/* Fails the export's parked ops. */
void scatters_cancel(struct export *export, enum fate fate);
