/* Where ranks meet. A meeting lasts from its first joiner until it forms a group or fails, and its
 * name is then free again. The group does not need this daemon afterwards. */
#pragma once

#include "daemon/peer/peer.h"

void rendezvous_join(struct peer *peer, const struct message *message);
void rendezvous_withdraw(struct peer *peer, const struct message *message);
void rendezvous_lose_peer(struct peer *peer);

/* Forgets the joiners of a peer that is away. It sends them again when it is back. */
void rendezvous_excuse_peer(struct peer *peer);
