/* The daemon's end of a lane: the ring of ops from one client thread to one other node. Ops start
 * and complete in order. A lane whose peer has no room simply waits, so it delays no other. */
#pragma once

#include "daemon/session/handle.h"

int lane_open(struct session *session, const struct message *request);
int lane_kick(struct session *session, const struct message *request);

/* Starts what clients have submitted, and says whether there was anything. */
bool lanes_turn(void);

/* Asks for a kick on every lane. False if one has work after all. */
bool lanes_park(void);

/* The handle is about to be freed. */
void lanes_forget(struct session *session, const struct handle *handle);

/* Sends the small ops that are still in the session's lanes, stops the large ones, and closes the
 * lanes. */
void lanes_end(struct session *session);

/* Whether one of them has ops for a peer that is restarting. */
bool lanes_are_held(struct session *session);

/* Ops that the last run had started and not completed fail, with an unknown outcome. */
void lanes_restore(void);
