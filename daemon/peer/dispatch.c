#include "daemon/peer/dispatch.h"

#include "daemon/peer/export.h"
#include "daemon/peer/flight.h"
#include "daemon/peer/group.h"
#include "daemon/peer/guest.h"
#include "daemon/peer/inquiry.h"
#include "daemon/peer/rendezvous.h"
#include "daemon/peer/resume.h"
#include "daemon/peer/stream.h"

static void (*const HANDLERS[])(struct peer *, const struct message *) = {
    [PEER_IMPORT] = export_open,
    [PEER_IMPORTED] = proxy_resolve,
    [PEER_REVOKED] = proxy_revoke,
    [PEER_DROPPED] = export_drop,
    [PEER_WRITER_DIED] = export_lose_writer,
    [PEER_JOIN] = rendezvous_join,
    [PEER_WITHDRAW] = rendezvous_withdraw,
    [PEER_JOIN_FAILED] = group_refuse,
    [PEER_ROSTER] = group_form,
    [PEER_GONE] = group_hear_gone,
    [PEER_NUDGE] = guest_hear_nudge,
    [PEER_FORGET] = guest_forget,
    [PEER_LOOK_UP] = inquiry_serve,
    [PEER_FOUND] = inquiry_take_answer,
    [PEER_PAUSE] = resume_hear_pause,
    [PEER_PAUSED] = resume_hear_paused,
    [PEER_PARTING] = resume_hear_parting,
    [PEER_RESUME] = resume_hear,
    [PEER_ROLL_CALL] = group_answer_roll_call,
    [PEER_HOSTING] = guest_hear_hosting,
};

static void dispatch_control(struct peer *peer, struct bytes frame) {
    struct message message;
    if (frame_decode(frame.data, frame.size, MAX_FRAME, &message) <= 0)
        peer_misbehaved(peer, "a malformed control message");
    else if (message.type < COUNT_OF(HANDLERS) && HANDLERS[message.type])
        HANDLERS[message.type](peer, &message);
}

static void dispatch_other(struct peer *peer, const struct stream_record *record) {
    struct bytes body = {record + 1, record->size - sizeof *record};
    if (record->kind == RECORD_ANSWER)
        flight_take_answer(peer, (uint32_t)record->number, record->fate, body);
    else if (record->kind == RECORD_ACKNOWLEDGEMENT)
        flights_take_acknowledgement(peer, record->number);
    else if (record->kind == RECORD_CONTROL)
        dispatch_control(peer, body);
    else if (record->kind >= RECORD_WRITE && record->kind <= RECORD_REPLY)
        cargo_take_record(peer, (const struct op *)record);
}

size_t dispatch_records(struct peer *peer, const uint8_t *data, size_t size) {
    size_t used = 0;
    while (size - used >= sizeof(struct stream_record) && likely(peer->state == PEER_UP)) {
        const struct stream_record *record = (const void *)(data + used);
        if (unlikely(record->size < sizeof *record || record->size % RING_ALIGNMENT ||
                     record->size > MAX_FRAME)) {
            peer_misbehaved(peer, "a record of an impossible size");
            break;
        }
        if (record->size > size - used)
            break;
        used += record->size;
        if (likely(record->kind < RECORD_ANSWER)) {
            export_apply(peer, (const struct op *)record);
            continue;
        }
        dispatch_other(peer, record);
        if (peer->hold.room.iov_len)
            break;
    }
    exports_finish_batch(peer);
    return used;
}
