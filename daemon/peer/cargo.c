#include "daemon/peer/cargo.h"

#include "daemon/memory/vigil.h"
#include "daemon/peer/export.h"
#include "daemon/peer/stream.h"
#include "daemon/turn.h"
#include <utlist.h>

/* Records wait for the piece that is leaving, so pieces are small once the link is the bottleneck.
 */
#define SMALL_PIECE (128 * KIB)

/* Far more than a peer that keeps to its window can ask for. */
enum { MAX_REPLIES = 4096 };

/* Every record is a `struct op`. OP_FOLLOWED marks all but the last piece of a load. */
struct load {
    struct load *prev, *next;
    struct op rest;
    uint8_t *memory;
    struct fabric_post *post; /* for this daemon's own */
    struct slot *source;      /* for a reply */
};

static struct load *load_of(const struct op *op, uint8_t kind, uint8_t *memory) {
    struct load *load = NEW(struct load);
    load->rest = (struct op){.size = sizeof *op,
                             .kind = kind,
                             .flags = op->flags & OP_COUNTED,
                             .target = op->target,
                             .offset = op->offset,
                             .length = op->length};
    load->memory = memory;
    return load;
}

static void finish(struct load **queue, int code) {
    struct load *load = *queue;
    struct fabric_post *post = load->post;
    DL_DELETE(*queue, load);
    slot_unref(load->source);
    free(load);
    if (post)
        post->done(post, code);
}

static void count(struct slot *slot, const struct op *op, bool received) {
    if (!(op->flags & OP_COUNTED))
        return;
    slot_count(slot, received, 1);
    slot_ring(slot);
    turn_note_delivery();
}

void cargo_post(struct peer *peer, const struct op *op, uint8_t *memory, struct fabric_post *post) {
    struct load *load = load_of(op, op_writes(op) ? RECORD_WRITE : RECORD_READ, memory);
    load->post = post;
    if (op_writes(op)) {
        DL_APPEND(peer->hold.outgoing, load);
    } else {
        DL_APPEND(peer->hold.reads, load);
        memcpy(stream_extend(peer, sizeof load->rest), &load->rest, sizeof load->rest);
    }
}

bool cargo_next_piece(struct hold *hold, bool is_congested, struct iovec parts[2]) {
    const struct load *load = hold->outgoing;
    if (!load)
        return false;
    if (!hold->piece_sent) {
        hold->piece = load->rest;
        if (is_congested && load->rest.length > SMALL_PIECE) {
            hold->piece.length = SMALL_PIECE;
            hold->piece.flags = OP_FOLLOWED;
        }
    }
    size_t of_head = MIN(hold->piece_sent, sizeof hold->piece),
           of_body = hold->piece_sent - of_head;
    parts[0] = (struct iovec){(uint8_t *)&hold->piece + of_head, sizeof hold->piece - of_head};
    parts[1] = (struct iovec){load->memory + of_body, hold->piece.length - of_body};
    return true;
}

void cargo_note_sent(struct hold *hold, size_t size) {
    struct load *load = hold->outgoing;
    if (!size || (hold->piece_sent += size) < sizeof hold->piece + hold->piece.length)
        return;
    hold->piece_sent = 0;
    load->memory += hold->piece.length;
    load->rest.offset += hold->piece.length;
    if ((load->rest.length -= hold->piece.length))
        return;
    if (load->post) {
        DL_DELETE(hold->outgoing, load);
        DL_APPEND(hold->writes, load);
    } else {
        count(load->source, &load->rest, false);
        hold->replies--;
        finish(&hold->outgoing, 0);
    }
}

/* NULL unless the peer may do that to it. */
static struct slot *slot_for(struct peer *peer, const struct op *record, enum op_kind kind) {
    const struct export *export = export_find(peer, record->target);
    struct op op = {.kind = kind, .offset = record->offset, .length = record->length};
    bool valid = export && op_check(&op, export->slot->size, export->writable) == OP_VALID;
    return valid ? slot_ref(export->slot) : NULL;
}

static bool expect_write(struct peer *peer, const struct op *record) {
    struct hold *hold = &peer->hold;
    if (!(hold->destination = slot_for(peer, record, OP_PUT)))
        return false;
    hold->arriving = *record;
    hold->room = (struct iovec){hold->destination->data + record->offset, record->length};
    return true;
}

static bool reply_to_read(struct peer *peer, const struct op *record) {
    struct slot *source = peer->hold.replies < MAX_REPLIES ? slot_for(peer, record, OP_GET) : NULL;
    if (!source)
        return false;
    struct load *load = load_of(record, RECORD_REPLY, source->data + record->offset);
    load->source = source;
    DL_APPEND(peer->hold.outgoing, load);
    peer->hold.replies++;
    peer_wake(peer);
    return true;
}

static bool expect_reply(struct hold *hold, const struct op *record) {
    struct load *read = hold->reads;
    if (!read || record->length > read->rest.length)
        return false;
    hold->room = (struct iovec){read->memory, record->length};
    read->memory += record->length;
    read->rest.length -= record->length;
    return true;
}

static bool take_receipt(struct hold *hold) {
    if (!hold->writes)
        return false;
    finish(&hold->writes, 0);
    return true;
}

static bool take_record(struct peer *peer, const struct op *record) {
    if (!peer_carries_cargo(peer))
        return false;
    if (record->kind == RECORD_RECEIPT)
        return take_receipt(&peer->hold);
    if (record->size != sizeof *record || !record->length)
        return false;
    if (record->kind == RECORD_REPLY)
        return expect_reply(&peer->hold, record);
    return (record->kind == RECORD_WRITE ? expect_write : reply_to_read)(peer, record);
}

void cargo_take_record(struct peer *peer, const struct op *record) {
    if (!take_record(peer, record))
        peer_misbehaved(peer, "bulk data that fits no transfer");
}

void cargo_note_received(struct peer *peer, size_t size) {
    struct hold *hold = &peer->hold;
    if (!size)
        return;
    hold->room.iov_base = (uint8_t *)hold->room.iov_base + size;
    if ((hold->room.iov_len -= size))
        return;
    if (hold->destination) {
        count(hold->destination, &hold->arriving, true);
        slot_unref(hold->destination);
        hold->destination = NULL;
        if (!(hold->arriving.flags & OP_FOLLOWED))
            stream_add(peer, RECORD_RECEIPT, 0, 0);
    } else if (!hold->reads->rest.length) {
        finish(&hold->reads, 0);
    }
}

void cargo_abandon(struct hold *hold) {
    struct load **queues[] = {&hold->outgoing, &hold->writes, &hold->reads};
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        while (*queues[i])
            finish(queues[i], SLOTCOMM_ENODE);
    slot_unref(hold->destination);
    *hold = (struct hold){0};
}
