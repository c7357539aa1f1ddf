/* Looking at the peers, for inspection. */
#pragma once

#include "daemon/peer/peer.h"

/* Goes through the other daemons, from NULL to NULL. */
const struct peer *peer_next(const struct peer *peer);

/* Whether the fabric is connected to a peer that is up. Asking makes it try. */
bool peer_probe_fabric(const struct peer *peer);
