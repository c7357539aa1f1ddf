/* How two daemons get over the restart of one, if it has a store.
 *
 * A daemon that stops in order says PEER_PAUSE. Both then start no more ops, and the other says
 * PEER_PAUSED once its own have landed. PEER_PARTING ends the link with nothing under way. A crash
 * just breaks the link, and the ops that were under way have an unknown outcome.
 *
 * Either way the peer is then away, and lanes to it wait. On the next link each side sends what it
 * has put by, then PEER_RESUME, and then asks again about all that it holds of the other. */
#pragma once

#include "daemon/peer/peer.h"

/* Starts or stops the lanes to the peer, as its state requires. */
void resume_set_window(struct peer *peer);

/* To be called until it says that every link has ended in order. */
bool resume_part_from_all(void);

void resume_hear_pause(struct peer *peer, const struct message *message);
void resume_hear_paused(struct peer *peer, const struct message *message);
void resume_hear_parting(struct peer *peer, const struct message *message);
/* Says PEER_PAUSED if that is due. */
void resume_poll(struct peer *peer);

/* Ends what depended on the link that has broken. */
void resume_clear_away(struct peer *peer);

/* Begins a new link. */
void resume_begin(struct peer *peer);
void resume_hear(struct peer *peer, const struct message *message);
