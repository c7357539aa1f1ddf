#include "daemon/peer/stream.h"

#include "daemon/fabric/fabric.h"
#include "daemon/peer/dispatch.h"
#include "daemon/turn.h"
#include <netinet/tcp.h>
#include <uv.h>

/* A read that may meet cargo is short, since what it takes of that must be copied again. */
enum { SHORT_READ = 8 << 10, LONG_READ = 256 << 10, READS_IN_A_TURN = 4, MAX_SENDS_PENDING = 64 };

/* A socket that stays full for this long shows a link slower than the daemons, for a while. */
#define LONG_BLOCKAGE (100 * MICROSECOND)
enum { CONGESTION_MS = 10 };

/* Lazy ops hold room in their sender's lane, so they cannot stay unacknowledged without limit. */
#define LAZY_BYTES_LIMIT (LANE_CAPACITY / 2)

/* Heads each fabric message. Anybody can send to the fabric port, but only the peer's current run
 * knows the cookie. */
struct envelope {
    struct secret cookie;
    uint64_t position;
};

static bool heard;

void *stream_add(struct peer *peer, uint8_t kind, uint64_t number, size_t body_size) {
    size_t size = sizeof(struct stream_record) + align_up(body_size, RING_ALIGNMENT);
    struct stream_record *record = stream_extend(peer, size);
    *record = (struct stream_record){.size = (uint32_t)size, .kind = kind, .number = number};
    return record + 1;
}

void *stream_answer(struct peer *peer, const struct op *op, enum fate fate) {
    struct stream_record *body =
        stream_add(peer, RECORD_ANSWER, op->local, fate ? 0 : op_output_size(op));
    body[-1].fate = fate;
    return body;
}

/* Whether a link that resumes makes it anew, from the state of that time. */
static bool is_renewed(enum message_type type) {
    return type == PEER_IMPORT || type == PEER_IMPORTED || type == PEER_JOIN ||
           type == PEER_WITHDRAW || type == PEER_LOOK_UP || type == PEER_FOUND ||
           (type >= PEER_PAUSE && type <= PEER_RESUME);
}

void stream_tell(struct peer *peer, const struct message *message) {
    struct buffer frame = {0};
    if (peer->state == PEER_LOST || (peer->puts_by && is_renewed(message->type)))
        return;
    must(frame_encode(&frame, message));
    if (peer->puts_by)
        buffer_swap(&peer->out, &peer->put_by);
    memcpy(stream_add(peer, RECORD_CONTROL, 0, buffer_size(&frame)), buffer_data(&frame),
           buffer_size(&frame));
    if (peer->puts_by)
        buffer_swap(&peer->out, &peer->put_by);
    buffer_free(&frame);
}

/* Moves cargo that was read with its record to its place. What follows must be aligned again. */
static void unload(struct peer *peer) {
    struct buffer *in = &peer->in;
    size_t size = MIN(buffer_size(in), peer->hold.room.iov_len), rest = buffer_size(in) - size;
    memcpy(peer->hold.room.iov_base, buffer_data(in), size);
    cargo_note_received(peer, size);
    if (size % RING_ALIGNMENT)
        memmove(buffer_data(in), buffer_data(in) + size, rest);
    else
        in->start += size;
    in->end = in->start + rest;
}

static void take_records(struct peer *peer) {
    struct buffer *in = &peer->in;
    heard = true;
    while (buffer_size(in)) {
        buffer_consume(in, dispatch_records(peer, buffer_data(in), buffer_size(in)));
        if (likely(!peer->hold.room.iov_len) || peer->state != PEER_UP)
            return;
        unload(peer);
    }
    buffer_clear(in);
}

bool streams_were_heard(void) {
    bool was = heard;
    heard = false;
    return was;
}

static void hear_link(struct peer *peer, size_t cargo_size) {
    peer->heard_at = uv_now(uv_default_loop()) * MILLISECOND;
    /* A write that its sender has seen complete may still have its notice in the fabric's queue.
     * It must be counted before the records that the sender wrote afterwards. */
    while (peer_uses_rma(peer) && fabric_poll())
        continue;
    cargo_note_received(peer, cargo_size);
    if (!peer->streams_on_fabric)
        take_records(peer);
    if (!peer->confirmed)
        peer_wake(peer);
    peer->confirmed = true;
}

/* Says whether more may be waiting. Beside a stream on the fabric, the link carries only beats. */
static bool read_link(struct peer *peer) {
    static uint8_t beats[SHORT_READ];
    size_t most = buffer_size(&peer->in) ? LONG_READ : SHORT_READ;
    struct iovec parts[] = {peer->hold.room, {beats, sizeof beats}};
    if (!peer->streams_on_fabric)
        parts[1] = (struct iovec){must(buffer_reserve(&peer->in, most)), most};
    int fd = watch_fd(peer->link);
    ssize_t size =
        parts[0].iov_len
            ? recvmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)}, 0)
            : recv(fd, parts[1].iov_base, parts[1].iov_len, 0);
    if (size <= 0) {
        if (size == 0 || errno != EAGAIN)
            peer_break(peer, fail(SLOTCOMM_ENODE, "it closed the link"));
        return false;
    }
    size_t of_cargo = MIN((size_t)size, parts[0].iov_len), of_records = (size_t)size - of_cargo;
    peer->in.end += peer->streams_on_fabric ? 0 : of_records;
    hear_link(peer, of_cargo);
    return of_records == parts[1].iov_len && peer->state == PEER_UP;
}

static void on_link(void *context, int events) {
    struct peer *peer = context;
    if (events & UV_WRITABLE)
        peer_wake(peer);
    for (int reads = 0; (events & UV_READABLE) && reads < READS_IN_A_TURN && read_link(peer);)
        reads++;
}

void stream_start(struct peer *peer, struct bytes early) {
    setsockopt(watch_fd(peer->link), IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(watch_fd(peer->link), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){LINK_BACKLOG},
               sizeof(int));
    watch_redirect(peer->link, on_link, peer);
    stream_beat(peer);
    peer_wake(peer);
    if (!peer->streams_on_fabric && early.size) {
        must(buffer_append(&peer->in, early.data, early.size));
        take_records(peer);
    }
}

void stream_beat(struct peer *peer) {
    if (peer->streams_on_fabric)
        (void)send(watch_fd(peer->link), "", 1, MSG_NOSIGNAL);
    if (!buffer_size(&peer->out))
        stream_add(peer, RECORD_BEAT, 0, 0);
}

void stream_take_message(const uint8_t *data, size_t size) {
    const struct envelope *envelope = (const void *)data;
    struct peer *peer = size > sizeof *envelope ? peer_with_cookie(&envelope->cookie) : NULL;
    if (!peer)
        return;
    if (envelope->position != peer->bytes_received) {
        peer_lose(peer, fail(SLOTCOMM_ENODE, "the fabric dropped a message"));
        return;
    }
    peer->heard_on_fabric_at = uv_now(uv_default_loop()) * MILLISECOND;
    peer->bytes_received += size - sizeof *envelope;
    must(buffer_append(&peer->in, envelope + 1, size - sizeof *envelope));
    take_records(peer);
}

static void on_sent(void *context, int code) {
    struct peer *peer = context;
    peer->sends_pending--;
    if (code)
        peer_break(peer, SLOTCOMM_ENODE);
    peer_unref(peer);
}

static void flush_to_fabric(struct peer *peer) {
    while (peer->confirmed && buffer_size(&peer->out) && peer->sends_pending < MAX_SENDS_PENDING) {
        struct envelope envelope = {peer->cookie, peer->bytes_sent};
        struct bytes body = {buffer_data(&peer->out),
                             MIN(buffer_size(&peer->out), FABRIC_MESSAGE_SIZE - sizeof envelope)};
        if (!peer_posted(peer, fabric_send(peer->fabric_address,
                                           (struct bytes){&envelope, sizeof envelope}, body,
                                           on_sent, peer)))
            return;
        peer_ref(peer)->sends_pending++;
        peer->bytes_sent += body.size;
        buffer_consume(&peer->out, body.size);
    }
}

/* Records go before a piece of cargo, unless that has begun to leave. */
static bool flush_to_link(struct peer *peer) {
    struct hold *hold = &peer->hold;
    struct iovec parts[3] = {
        {buffer_data(&peer->out), hold->piece_sent ? 0 : buffer_size(&peer->out)}};
    int fd = watch_fd(peer->link);
    /* A client that has just had news may have a request to add, for which the peer is waiting.
     * Two tries come before its turn; no more are skipped, or news for others could stop the link.
     */
    if (hold->outgoing && !hold->piece_sent && turn_is_owed() && hold->skips++ < 2) {
        peer_wake(peer);
        return true;
    }
    hold->skips = 0;
    uint64_t now = uv_now(uv_default_loop());
    ssize_t sent =
        cargo_next_piece(hold, now < peer->congested_until, parts + 1)
            ? sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)},
                      MSG_NOSIGNAL)
            : send(fd, parts[0].iov_base, parts[0].iov_len, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) {
        peer_break(peer, fail(SLOTCOMM_ENODE, "its link broke (%s)", strerrordesc_np(errno)));
        return false;
    }
    size_t size = (size_t)MAX(sent, 0), of_records = MIN(size, parts[0].iov_len);
    buffer_consume(&peer->out, of_records);
    cargo_note_sent(hold, size - of_records);
    bool is_full = size < parts[0].iov_len + parts[1].iov_len + parts[2].iov_len;
    if (!size && !peer->blocked_since)
        peer->blocked_since = now_ns();
    if (size && peer->blocked_since) {
        if (now_ns() - peer->blocked_since > LONG_BLOCKAGE)
            peer->congested_until = now + CONGESTION_MS;
        peer->blocked_since = 0;
    }
    /* The event is only needed before a sleep, and asking for it costs system calls. */
    if (!size || !is_full)
        watch_set(peer->link, is_full ? UV_READABLE | UV_WRITABLE : UV_READABLE);
    if (hold->outgoing)
        peer_wake(peer);
    return size;
}

static void flush_to_self(struct peer *peer) {
    struct buffer emptied = peer->in;
    peer->in = peer->out;
    peer->out = emptied;
    take_records(peer);
}

bool stream_flush(struct peer *peer) {
    if (peer->state != PEER_UP)
        return false;
    /* If a client is about to act on them, the acknowledgement may travel with what it sends. */
    if (peer->unacknowledged_bytes > LAZY_BYTES_LIMIT &&
        !(peer->acknowledge_now |= !turn_is_owed()))
        peer_wake(peer);
    if (peer->applied != peer->acknowledged && (peer->acknowledge_now || buffer_size(&peer->out))) {
        stream_add(peer, RECORD_ACKNOWLEDGEMENT, peer->applied, 0);
        peer->acknowledged = peer->applied;
        peer->unacknowledged_bytes = 0;
        peer->acknowledge_now = false;
    }
    size_t waiting = buffer_size(&peer->out);
    if (!waiting && !peer->hold.outgoing)
        return false;
    peer->flushed = peer->issued;
    if (peer->is_self)
        flush_to_self(peer);
    else if (peer->streams_on_fabric)
        flush_to_fabric(peer);
    else
        return flush_to_link(peer);
    return peer->is_self || buffer_size(&peer->out) < waiting;
}
