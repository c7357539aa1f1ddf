#include "daemon/peer/stream.h"

#include "daemon/fabric/fabric.h"
#include "daemon/peer/dispatch.h"
#include <netinet/tcp.h>
#include <uv.h>

enum { READ_SIZE = 256 << 10, MAX_SENDS_PENDING = 64 };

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

static void take_records(struct peer *peer) {
    heard = true;
    buffer_consume(&peer->in,
                   dispatch_records(peer, buffer_data(&peer->in), buffer_size(&peer->in)));
}

bool streams_were_heard(void) {
    bool was = heard;
    heard = false;
    return was;
}

/* Beside a stream on the fabric, the link carries nothing but beats. */
static void hear_link(struct peer *peer, struct buffer *in) {
    peer->heard_at = uv_now(uv_default_loop()) * MILLISECOND;
    /* A write that its sender has seen complete may still have its notice in the fabric's queue.
     * It must be counted before the records that the sender wrote afterwards. */
    while (fabric_poll())
        continue;
    if (in == &peer->in)
        take_records(peer);
    else
        buffer_consume(in, buffer_size(in));
    if (!peer->confirmed)
        peer_wake(peer);
    peer->confirmed = true;
}

static void on_link(void *context, int events) {
    static struct buffer beats;
    struct peer *peer = context;
    struct buffer *in = peer->streams_on_fabric ? &beats : &peer->in;
    if (events & UV_WRITABLE)
        peer_wake(peer);
    if (!(events & UV_READABLE))
        return;
    if (watch_receive(peer->link, in, READ_SIZE))
        hear_link(peer, in);
    else
        peer_break(peer, fail(SLOTCOMM_ENODE, "it closed the link"));
}

void stream_start(struct peer *peer, struct bytes early) {
    setsockopt(watch_fd(peer->link), IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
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
    else if (!buffer_size(&peer->out))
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

static void flush_to_link(struct peer *peer) {
    ssize_t sent =
        send(watch_fd(peer->link), buffer_data(&peer->out), buffer_size(&peer->out), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) {
        peer_break(peer, fail(SLOTCOMM_ENODE, "its link broke (%s)", strerrordesc_np(errno)));
        return;
    }
    buffer_consume(&peer->out, (size_t)MAX(sent, 0));
    watch_set(peer->link, buffer_size(&peer->out) ? UV_READABLE | UV_WRITABLE : UV_READABLE);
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
    if (peer->applied != peer->acknowledged && (peer->acknowledge_now || buffer_size(&peer->out))) {
        stream_add(peer, RECORD_ACKNOWLEDGEMENT, peer->applied, 0);
        peer->acknowledged = peer->applied;
        peer->unacknowledged_bytes = 0;
        peer->acknowledge_now = false;
    }
    size_t waiting = buffer_size(&peer->out);
    if (!waiting)
        return false;
    peer->flushed = peer->issued;
    if (peer->is_self)
        flush_to_self(peer);
    else if (peer->streams_on_fabric)
        flush_to_fabric(peer);
    else
        flush_to_link(peer);
    return peer->is_self || buffer_size(&peer->out) < waiting;
}
