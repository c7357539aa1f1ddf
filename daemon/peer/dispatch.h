/* Hands each record from a peer to the module that it concerns. */
#pragma once

#include "daemon/peer/peer.h"

/* `data` is aligned to 8. Gives the size of the whole records in it, which have been dealt with. */
size_t dispatch_records(struct peer *peer, const uint8_t *data, size_t size);
