/* The ordered stream of records to and from a peer: ops, their answers and acknowledgements, and
 * control messages. What gathers in one turn of the loop leaves as one batch, over the link's
 * socket or in fabric messages.
 *
 * Ops are numbered by their order in the stream, which belongs to one incarnation of each daemon.
 * An acknowledgement says how many have been applied. */
#pragma once

#include "daemon/log.h"
#include "daemon/peer/peer.h"
#include "proto/op.h"

/* Kinds of record beside those of op_kind. */
enum {
    RECORD_ANSWER = 128,
    RECORD_ACKNOWLEDGEMENT,
    RECORD_CONTROL,
    RECORD_BEAT,
    /* Cargo. The bytes of a write or a reply follow the record, and its size leaves them out. */
    RECORD_WRITE,
    RECORD_RECEIPT,
    RECORD_READ,
    RECORD_REPLY,
};

/* What the link's socket may hold unsent. */
#define LINK_BACKLOG (256 * KIB)

struct stream_record {
    uint32_t size;
    uint8_t kind;
    uint8_t fate; /* in the answer to an op that failed */
    uint8_t padding[2];
    uint64_t number; /* the op's `local` in an answer; the count in an acknowledgement */
};
_Static_assert(offsetof(struct stream_record, kind) == offsetof(struct op, kind), "one prefix");

/* Adds a record whose size is a multiple of 8, for the caller to fill at once. */
static inline void *stream_extend(struct peer *peer, size_t size) {
    uint8_t *room = must(buffer_reserve(&peer->out, size));
    memset(room + size - RING_ALIGNMENT, 0, RING_ALIGNMENT); /* padding must disclose nothing */
    peer->out.end += size;
    if (unlikely(!peer->busy))
        peer_wake(peer);
    return room;
}

/* Gives the room for the record's body. */
void *stream_add(struct peer *peer, uint8_t kind, uint64_t number, size_t body_size);

/* Gives the room for the op's output. */
void *stream_answer(struct peer *peer, const struct op *op, enum fate fate);

/* Does nothing if the peer is lost. */
void stream_tell(struct peer *peer, const struct message *message);

void stream_start(struct peer *peer, struct bytes early);
void stream_beat(struct peer *peer);
bool stream_flush(struct peer *peer);
void stream_take_message(const uint8_t *data, size_t size);

/* Whether records have arrived since the last call. */
bool streams_were_heard(void);
