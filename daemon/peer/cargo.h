/* Bulk data on the link, in place of RMA over sockets. The kernel copies it straight from and into
 * the slots, in pieces between which the stream's records pass. As with RMA, it keeps no order with
 * those records, and the sender's pin keeps the target's export open. */
#pragma once

#include "daemon/fabric/fabric.h"
#include "proto/op.h"
#include <sys/uio.h>

struct peer;

/* A peer's cargo. */
struct hold {
    struct load *outgoing;
    struct op piece;   /* heads the piece of the first load that is leaving */
    size_t piece_sent; /* head included */
    unsigned skips;    /* flushes in a row that have left it waiting */
    unsigned replies;  /* among the outgoing */

    struct load *writes, *reads; /* of this daemon, which await their receipts and their bytes */

    struct op arriving;
    struct slot *destination; /* unless it is for a read */
    struct iovec room;        /* that the rest of it is to fill */
};

/* Starts a plain op between `memory` and the peer's export `op->target`. `post` is done once the
 * bytes are visible. */
void cargo_post(struct peer *peer, const struct op *op, uint8_t *memory, struct fabric_post *post);

/* Gives the two parts that are still to be sent of the next piece, or false. */
bool cargo_next_piece(struct hold *hold, bool is_congested, struct iovec parts[2]);
void cargo_note_sent(struct hold *hold, size_t size);

void cargo_take_record(struct peer *peer, const struct op *record);
/* For bytes that have been put into `room`. */
void cargo_note_received(struct peer *peer, size_t size);

/* Fails all posts, once the link is closed. */
void cargo_abandon(struct hold *hold);
