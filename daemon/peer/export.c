#include "daemon/peer/export.h"

#include "daemon/memory/lock.h"
#include "daemon/memory/vigil.h"
#include "daemon/peer/guest.h"
#include "daemon/peer/scatter.h"
#include "daemon/peer/stream.h"
#include "daemon/turn.h"
#include <sodium.h>
#include <utlist.h>

struct export *export_find(struct peer *peer, uint32_t number) {
    struct export *export;
    HASH_FIND(hh, peer->exports, &number, sizeof number, export);
    return export;
}

static struct export *exports_by_notice;

static struct export *find_by_notice(uint32_t notice) {
    struct export *export;
    HASH_FIND(by_notice, exports_by_notice, &notice, sizeof notice, export);
    return export;
}

/* The fabric does not say whose write it was, so only the importer may know the number. */
static void assign_notice(struct export *export) {
    do
        export->notice = randombytes_random();
    while (!export->notice || find_by_notice(export->notice));
    HASH_ADD(by_notice, exports_by_notice, notice, sizeof export->notice, export);
}

static void withdraw_notice(struct export *export) {
    if (export->notice)
        HASH_DELETE(by_notice, exports_by_notice, export);
    export->notice = 0;
}

void export_take_notice(uint32_t notice) {
    struct export *export = find_by_notice(notice);
    if (export) {
        slot_count(export->slot, true, 1);
        slot_ring(export->slot);
        turn_note_delivery();
    }
}

static void ring_latest(struct peer *peer) {
    if (peer->latest_export && peer->latest_export->changed) {
        peer->latest_export->changed = false;
        slot_ring(peer->latest_export->slot);
        turn_note_delivery();
    }
    peer->latest_export = NULL;
}

static void close_export(struct export *export) {
    struct peer *peer = export->peer;
    ring_latest(peer);
    scatters_cancel(export, export->fate ?: FATE_REVOKED);
    if (export->fate == FATE_REVOKED)
        locks_lose_import(export->slot, store_number(peer->record), export->number);
    if (export->prev)
        DL_DELETE(peer->registering, export);
    HASH_DEL(peer->exports, export);
    withdraw_notice(export);
    store_remove(export->record);
    holder_detach(&export->holder);
    slot_unref(export->slot);
    countdown_give_back(export->stopped);
    free(export);
}

static void refuse(struct peer *peer, uint64_t number, int code) {
    struct message answer = {.type = PEER_IMPORTED, .handle = number};
    message_set_error(&answer, code);
    stream_tell(peer, &answer);
}

static void on_grant_ended(struct holder *holder, enum fate fate, struct countdown *stopped) {
    struct export *export = CONTAINER_OF(holder, struct export, holder);
    if (export->prev) {
        refuse(export->peer, export->number,
               fail(SLOTCOMM_ESTALE, "the token is stale; get a new one from the owner"));
        close_export(export);
        return;
    }
    export->record->grant = 0;
    export->fate = fate;
    export->stopped = countdown_share(stopped);
    stream_tell(export->peer,
                &(struct message){.type = PEER_REVOKED, .handle = export->number, .kind = fate});
}

/* False while the slot is still being registered. */
static bool answer_import(struct export *export) {
    struct slot *slot = export->slot;
    bool needs_region = peer_uses_rma(export->peer) && slot->size > SLOT_MIN_REGISTERED;
    int code = needs_region ? slot_register(slot) : 0;
    if (code == FABRIC_BUSY)
        return false;
    if (code) {
        refuse(export->peer, export->number, code);
        close_export(export);
        return true;
    }
    DL_DELETE(export->peer->registering, export);
    export->prev = NULL;
    if (needs_region && export->writable && fabric_gives_notice())
        assign_notice(export);
    struct remote_region remote =
        needs_region ? region_remote(slot->region) : (struct remote_region){0};
    stream_tell(export->peer, &(struct message){.type = PEER_IMPORTED,
                                                .handle = export->number,
                                                .who = slot->record->owner,
                                                .access = export->holder.grant->record->access,
                                                .size = slot->size,
                                                .slot = export->notice,
                                                .header = slot_skew(slot),
                                                .key = remote.key,
                                                .offset = remote.base});
    return true;
}

static struct export *create(struct peer *peer, struct grant *grant, uint32_t number) {
    struct export *export = NEW(struct export);
    *export = (struct export){.holder.ended = on_grant_ended,
                              .peer = peer,
                              .number = number,
                              .slot = slot_ref(grant->slot),
                              .writable = grant->record->access == SLOTCOMM_READ_WRITE};
    holder_attach(&export->holder, grant);
    HASH_ADD(hh, peer->exports, number, sizeof export->number, export);
    return export;
}

static void *revive(void *body) {
    struct export_record *record = body;
    struct peer *peer = store_object(RECORD_PEER, record->peer);
    struct grant *grant = store_object(RECORD_GRANT, record->grant);
    struct export *export = peer && grant ? create(peer, grant, record->number) : NULL;
    if (export)
        export->record = record;
    return export;
}

void exports_restore(void) {
    store_revive(RECORD_EXPORT, revive);
}

void exports_interrupt(struct peer *peer) {
    while (peer->registering)
        close_export(peer->registering);
    for (struct export *export = peer->exports; export; export = export->hh.next) {
        scatters_cancel(export, FATE_UNKNOWN);
        withdraw_notice(export);
    }
}

void exports_close(struct peer *peer) {
    while (peer->exports)
        close_export(peer->exports);
}

void export_open(struct peer *peer, const struct message *message) {
    struct grant *grant;
    if (export_find(peer, (uint32_t)message->handle)) {
        peer_misbehaved(peer, "two imports under one number");
        return;
    }
    int code = grant_find(&message->token, &grant);
    if (code) {
        refuse(peer, message->handle, code);
        return;
    }
    struct export *export = create(peer, grant, (uint32_t)message->handle);
    export->record = store_add(RECORD_EXPORT, export);
    *export->record = (struct export_record){store_number(peer->record),
                                             store_number(grant->record), export->number};
    DL_APPEND(peer->registering, export);
    peer_wake(peer);
}

bool exports_poll(struct peer *peer) {
    bool worked = scatters_retry(peer);
    struct export *export, *next;
    DL_FOREACH_SAFE (peer->registering, export, next)
        worked |= answer_import(export);
    return worked;
}

void export_drop(struct peer *peer, const struct message *message) {
    struct export *export = export_find(peer, (uint32_t)message->handle);
    if (export)
        close_export(export);
}

void export_lose_writer(struct peer *peer, const struct message *message) {
    struct export *export = export_find(peer, (uint32_t)message->handle);
    if (export)
        slot_lose_writer(export->slot, &message->who);
}

void exports_lose_peer(struct peer *peer) {
    struct export *export, *next;
    HASH_ITER (hh, peer->exports, export, next) {
        if (export->writable && export->holder.grant)
            slot_lose_writer(export->slot, &(struct identity){.node = peer->address});
        close_export(export);
    }
    guests_lose_peer(peer);
}

static NOINLINE void serve_with_preface(struct export *export, const struct op *op) {
    if (!op_is_petition(op)) {
        scatter_serve(export, op);
        return;
    }
    uint64_t answer = guest_petition(export->peer, export->slot, op);
    memcpy(stream_answer(export->peer, op, FATE_NONE), &answer, sizeof answer);
}

void export_apply(struct peer *peer, const struct op *op) {
    struct export *export = peer->latest_export;
    if (unlikely(op->size < sizeof *op)) {
        export = NULL;
    } else if (unlikely(!export || export->number != op->target)) {
        ring_latest(peer);
        export = peer->latest_export = export_find(peer, op->target);
    }
    if (unlikely(!export || op_check(op, export->slot->size, export->writable) != OP_VALID ||
                 op->size != op_record_size(op_input_size(op)) ||
                 !op_is_aligned(op, slot_skew(export->slot)) ||
                 (!(op->flags & OP_PLACED) && op->length > op_max_length(op)))) {
        peer_misbehaved(peer, "an invalid op");
        return;
    }
    struct slot *slot = export->slot;
    if (unlikely(op_has_preface(op))) {
        serve_with_preface(export, op);
    } else {
        if (likely(!(op->flags & OP_PLACED)))
            op_apply(op, slot->header, slot->data, op + 1,
                     op_output_size(op) ? stream_answer(peer, op, FATE_NONE) : NULL);
        if (op->flags & OP_COUNTED)
            slot_count(slot, op_writes(op), 1);
    }
    export->changed |= (op->flags & OP_COUNTED) || (op_writes(op) && !op_is_petition(op));
    peer->applied++;
    peer->unacknowledged_bytes += op->size;
    peer->acknowledge_now |= !(op->flags & OP_LAZY);
}

void exports_finish_batch(struct peer *peer) {
    ring_latest(peer);
    if (peer->applied != peer->acknowledged)
        peer_wake(peer);
}
