#include "daemon/peer/flight.h"

#include "daemon/peer/export.h"
#include <utlist.h>

#define CHUNK_SIZE MIB
/* Small ops wait for the chunks that are posted, so there are only enough to keep the link busy.
 * They pass cargo that is still to be sent, which allows for a longer link. */
enum { MAX_CHUNKS_PENDING = 2, MAX_CARGO_PENDING = 6 };

struct chunk {
    struct fabric_post post;
    struct flight *flight;
};

bool flight_is_bulk(const struct peer *peer, const struct op *op) {
    return op_is_plain(op) &&
           op->length > (peer->streams_on_fabric ? SLOT_MIN_REGISTERED : MAX_INLINE);
}

void flight_send(struct flight *flight, struct proxy *proxy) {
    flight_add(flight, proxy, &flight->op, flight->memory);
    struct flight **queue =
        op_is_answered(&flight->op) ? &proxy->peer->unanswered : &proxy->peer->unacknowledged;
    DL_APPEND(*queue, flight);
}

static void land(struct peer *peer, struct flight **queue, struct flight *flight, enum fate fate) {
    DL_DELETE(*queue, flight);
    peer->window_used -= flight->window_share;
    flight->fate = fate;
    flight->landed(flight);
}

void flight_take_answer(struct peer *peer, uint32_t number, enum fate fate, struct bytes output) {
    struct flight *flight = peer->unanswered;
    while (flight && (uint32_t)flight->last_op != number)
        flight = flight->next;
    size_t size = flight && !fate ? op_output_size(&flight->op) : 0;
    if (!flight || output.size < size) {
        peer_misbehaved(peer, "an answer that fits no op");
        return;
    }
    copy_bytes(flight->memory, output.data, size);
    land(peer, &peer->unanswered, flight, fate);
}

void flights_take_acknowledgement(struct peer *peer, uint64_t applied) {
    while (peer->unacknowledged && peer->unacknowledged->last_op <= applied)
        land(peer, &peer->unacknowledged, peer->unacknowledged, FATE_NONE);
}

void flight_move(struct flight *flight, struct proxy *proxy, const struct region *region,
                 unsigned *moving_count) {
    flight->proxy = proxy_pin(proxy);
    flight->region = region;
    flight->moving_count = moving_count;
    ++*moving_count;
    DL_APPEND(proxy->peer->moving, flight);
    peer_wake(proxy->peer);
}

/* That saves the round trip of counting it afterwards. */
static bool last_chunk_counts(const struct flight *flight, const struct proxy *proxy) {
    return (flight->op.flags & OP_COUNTED) &&
           (peer_carries_cargo(proxy->peer) || (flight->op.kind == OP_PUT && proxy->notice));
}

static enum fate fate_without(const struct peer *peer) {
    return peer->state == PEER_LOST ? FATE_NODE_LOST : FATE_UNKNOWN;
}

/* Ends the move if nothing is pending and nothing more is to be posted. */
static void settle_move(struct flight *flight) {
    struct proxy *proxy = flight->proxy;
    if (proxy->peer->state != PEER_UP)
        flight->fate = fate_without(proxy->peer);
    if (flight->chunks_pending || (!flight->fate && flight->posted < flight->op.length))
        return;
    --*flight->moving_count;
    flight->proxy = NULL;
    if (!flight->fate && (flight->op.flags & OP_COUNTED) && !last_chunk_counts(flight, proxy)) {
        DL_DELETE(proxy->peer->moving, flight);
        flight->op.flags |= OP_PLACED;
        flight_send(flight, proxy);
    } else {
        land(proxy->peer, &proxy->peer->moving, flight, flight->fate);
    }
    proxy_unpin(proxy);
}

static void on_chunk_done(struct fabric_post *post, int code) {
    struct flight *flight = CONTAINER_OF(post, struct chunk, post)->flight;
    struct peer *peer = flight->proxy->peer;
    free(post);
    flight->chunks_pending--;
    peer->chunks_pending--;
    if (code) /* a failed RMA breaks the connection, so the outcome of all else is unknown too */
        peer_break(peer, SLOTCOMM_ENODE);
    settle_move(flight);
}

static bool post_rma(const struct flight *flight, const struct op *part, struct chunk *chunk) {
    const struct proxy *proxy = flight->proxy;
    struct fabric_transfer transfer = {.writes = op_writes(part),
                                       .peer = proxy->peer->fabric_address,
                                       .memory = flight->memory + flight->posted,
                                       .region = flight->region,
                                       .remote = proxy->remote,
                                       .offset = part->offset,
                                       .size = part->length,
                                       .notice = part->flags & OP_COUNTED ? proxy->notice : 0};
    return peer_posted(proxy->peer, fabric_transfer(&transfer, &chunk->post));
}

static bool post_chunk(struct flight *flight, size_t size) {
    struct peer *peer = flight->proxy->peer;
    uint8_t *memory = flight->memory + flight->posted;
    bool counts =
        flight->posted + size == flight->op.length && last_chunk_counts(flight, flight->proxy);
    struct op part = {.kind = flight->op.kind,
                      .flags = counts ? OP_COUNTED : 0,
                      .target = flight->proxy->number,
                      .offset = flight->op.offset + flight->posted,
                      .length = size};
    if (peer->is_self) {
        struct slot *slot = export_find(peer, part.target)->slot;
        op_apply(&part, slot->header, slot->data, memory, memory);
        return true;
    }
    struct chunk *chunk = NEW(struct chunk);
    *chunk = (struct chunk){{.done = on_chunk_done}, flight};
    if (peer_carries_cargo(peer)) {
        cargo_post(peer, &part, memory, &chunk->post);
    } else if (!post_rma(flight, &part, chunk)) {
        free(chunk);
        return false;
    }
    flight->chunks_pending++;
    peer->chunks_pending++;
    return true;
}

static bool move_one_chunk(struct peer *peer) {
    struct flight *flight = peer->moving;
    while (flight && flight->chunks_pending &&
           (flight->fate || flight->posted == flight->op.length))
        flight = flight->next;
    if (!flight)
        return false;
    if (!flight->fate && flight->proxy->fate != FATE_LIVE)
        flight->fate = flight->proxy->fate;
    if (!flight->fate) {
        size_t size = MIN(flight->op.length - flight->posted, CHUNK_SIZE);
        if (!post_chunk(flight, size))
            return false;
        flight->posted += size;
    }
    DL_DELETE(peer->moving, flight);
    DL_APPEND(peer->moving, flight);
    settle_move(flight);
    return true;
}

bool flights_move(struct peer *peer) {
    if (!peer->moving && !peer->streams_on_fabric)
        peer->refused_since = 0;
    if (peer->is_self)
        return move_one_chunk(peer);
    bool worked = false;
    unsigned most = peer_carries_cargo(peer) ? MAX_CARGO_PENDING : MAX_CHUNKS_PENDING;
    while (peer->state == PEER_UP && peer->chunks_pending < most && move_one_chunk(peer))
        worked = true;
    return worked;
}

void flights_lose_peer(struct peer *peer) {
    struct flight *flight, *next;
    cargo_abandon(&peer->hold);
    DL_FOREACH_SAFE (peer->moving, flight, next)
        settle_move(flight);
    while (peer->unanswered)
        land(peer, &peer->unanswered, peer->unanswered, fate_without(peer));
    while (peer->unacknowledged)
        land(peer, &peer->unacknowledged, peer->unacknowledged, fate_without(peer));
}
