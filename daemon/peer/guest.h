/* A peer's session that has left something here: locks, vigils or patterns. It lasts until its own
 * daemon says that it has ended, or is lost. */
#pragma once

#include "daemon/memory/claimant.h"
#include "daemon/peer/peer.h"

/* Serves a checked petition. */
enum answer guest_petition(struct peer *peer, struct slot *slot, const struct op *op);

/* The pattern of a checked scatter or gather, or NULL unless it is known and fits op and slot. */
const struct pattern *guest_pattern(struct peer *peer, const struct slot *slot,
                                    const struct op *op);

void guest_forget(struct peer *peer, const struct message *message);
void guests_lose_peer(struct peer *peer);

/* Passes a peer's nudge on to a session of this node. */
void guest_hear_nudge(struct peer *peer, const struct message *message);

/* `peer` is the number of a record. NULL if that peer is gone. */
struct claimant *guest_restore(uint32_t peer, uint64_t session, uint32_t uid);
void lessons_restore(void);

/* Reminds a peer that is back of its sessions that are guests here, and takes such a reminder. */
void guests_resume(struct peer *peer);
void guest_hear_hosting(struct peer *peer, const struct message *message);
