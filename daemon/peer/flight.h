/* Ops on their way to a peer. A small op travels in the stream with its bytes. A bulk op first
 * moves by RMA or as cargo, in chunks that take turns, and is then counted at the target: by its
 * last chunk where that can be done, else by travelling without its bytes. */
#pragma once

#include "daemon/peer/proxy.h"
#include "daemon/peer/stream.h"

/* Bytes of records and of their answers that may be under way. It bounds both sides' buffers. */
#define PEER_WINDOW MIB

struct flight {
    /* Set by the sender. */
    struct op op;
    uint8_t *memory; /* the op's input, or the place for its output */
    /* Called once, when the fabric has let go of `memory`, with `fate` set unless all went well. */
    void (*landed)(struct flight *flight);
    enum fate fate; /* setting it stops a flight that is moving */

    struct flight *prev, *next; /* in one of the peer's queues */
    uint64_t last_op;           /* its number in the stream */
    size_t window_share;

    struct proxy *proxy; /* while it moves */
    const struct region *region;
    unsigned *moving_count;
    uint64_t posted;
    unsigned chunks_pending;
};

static inline bool flight_has_room(const struct peer *peer) {
    return peer->window_used < peer->window;
}

/* Whether an op on a slot's bytes should move by RMA. */
bool flight_is_bulk(const struct peer *peer, const struct op *op);

void flight_send(struct flight *flight, struct proxy *proxy);

/* `*moving_count` is 1 higher until the bytes have moved. */
void flight_move(struct flight *flight, struct proxy *proxy, const struct region *region,
                 unsigned *moving_count);

/* Whether a further op without output can join the flight, and land with it. */
static inline bool flight_is_open(const struct flight *flight, const struct peer *peer) {
    return flight->last_op > peer->flushed && peer->unacknowledged &&
           peer->unacknowledged->prev == flight;
}

ALWAYS_INLINE void flight_add(struct flight *flight, const struct proxy *proxy, const struct op *op,
                              const void *input) {
    struct peer *peer = proxy->peer;
    size_t input_size = op_input_size(op), size = op_record_size(input_size);
    struct op *record = stream_extend(peer, size);
    *record = *op;
    record->size = (uint32_t)size;
    record->target = proxy->number;
    record->local = (uint32_t)(flight->last_op = ++peer->issued);
    copy_bytes(record + 1, input, input_size);
    /* A range to work on counts as bytes too. An op that may be parked must not fill the window
     * for others; its lane bounds it. */
    size_t share =
        op_may_park(op)
            ? 0
            : size + (input_size < op->length && !(op->flags & OP_PLACED) ? op->length : 0);
    flight->window_share += share;
    peer->window_used += share;
}

/* The record of the flight that was sent last, until anything else is added to the stream. */
static inline struct op *flight_record(const struct flight *flight, const struct peer *peer) {
    return (struct op *)(peer->out.memory + peer->out.end -
                         op_record_size(op_input_size(&flight->op)));
}

bool flights_move(struct peer *peer);
void flight_take_answer(struct peer *peer, uint32_t number, enum fate fate, struct bytes output);
void flights_take_acknowledgement(struct peer *peer, uint64_t applied);
/* For a peer that is lost or away. */
void flights_lose_peer(struct peer *peer);
