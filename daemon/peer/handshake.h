/* Making a link. The sides trade nonces, and then cards sealed under a key that is derived from
 * both nonces and the cluster key. Opening a card is the proof; a stranger sees only a nonce. */
#pragma once

#include "daemon/peer/peer.h"

/* Ends in peer_establish or peer_lose. */
void handshake_dial(struct peer *peer);
void handshake_abandon(struct peer *peer);

void handshake_accept(int fd, bool starved);
void handshakes_close(void);
