#include "daemon/session/handle.h"

#include "daemon/log.h"
#include "daemon/session/lane.h"
#include <utlist.h>

/* A reply that waits until no other node can touch a slot any more. */
struct held_reply {
    struct countdown countdown;
    struct session *session; /* NULL once that has ended */
    uint64_t id;
    struct held_reply *prev, *next;
};

static struct held_reply *held_replies;

static void on_all_stopped(struct countdown *countdown) {
    struct held_reply *held = CONTAINER_OF(countdown, struct held_reply, countdown);
    if (held->session)
        session_reply(held->session, held->id, 0, NULL, -1);
    DL_DELETE(held_replies, held);
    free(held);
}

/* The caller has the first share. */
static struct countdown *hold_reply(struct session *session, const struct message *request) {
    struct held_reply *held = NEW(struct held_reply);
    *held = (struct held_reply){
        .countdown = {1, on_all_stopped}, .session = session, .id = request->id};
    DL_APPEND(held_replies, held);
    return &held->countdown;
}

struct handle *handle_find(struct session *session, uint64_t number) {
    struct handle *handle;
    uint32_t key = (uint32_t)MIN(number, UINT32_MAX);
    HASH_FIND(hh, session->handles, &key, sizeof key, handle);
    return handle;
}

static void set_fate(struct handle *handle, enum fate fate) {
    handle->fate = fate;
    atomic_store(&handle->session->page->fates[handle->number], fate);
    if (fate != FATE_LIVE)
        session_note_ending(handle->session);
}

static int create(struct session *session, uint64_t number, struct handle **out) {
    struct charge charge;
    if (!number || number >= MAX_HANDLES || handle_find(session, number))
        return fail(SLOTCOMM_EINVAL, "the handle's number is out of range or in use");
    int code = charge_take(&charge, session->record->uid, RESOURCE_REFERENCES, 1);
    if (code)
        return code;
    struct handle *handle = *out = NEW(struct handle);
    *handle = (struct handle){.number = (uint32_t)number, .session = session, .charge = charge};
    HASH_ADD(hh, session->handles, number, sizeof handle->number, handle);
    return 0;
}

static void return_tallies_and_ranges(const struct handle *handle) {
    ranges_take_from(&handle->slot->header->ranges,
                     session_mark(handle->session->record->who.session));
    for (size_t i = TALLY_FIRST_OWNED; i < TALLY_COUNT; i++) {
        uint64_t owner = handle->session->record->who.session;
        atomic_compare_exchange_strong(&handle->slot->header->tallies[i].owner, &owner, 0);
    }
}

static void destroy(struct handle *handle, enum fate fate, struct countdown *stopped) {
    struct session *session = handle->session;
    const struct identity *dead = fate == FATE_DIED ? &session->record->who : NULL;
    lanes_forget(session, handle);
    if (handle->user.proxy) {
        proxy_leave(&handle->user, dead);
    } else if (handle->owns) {
        slot_end(handle->slot, fate, stopped);
    } else if (handle->slot) {
        if (dead)
            return_tallies_and_ranges(handle);
        if (dead && handle->writable && handle->holder.grant)
            slot_lose_writer(handle->slot, dead);
        holder_detach(&handle->holder);
        slot_unref(handle->slot);
    }
    HASH_DEL(session->handles, handle);
    charge_return(&handle->charge);
    free(handle);
}

static uint64_t access_of(const struct handle *handle) {
    return handle->writable ? SLOTCOMM_READ_WRITE : SLOTCOMM_READ;
}

static void reply_mapped(struct handle *handle, uint64_t id) {
    const struct slot_record *slot = handle->slot->record;
    const struct segment *segment = handle->slot->segment;
    set_fate(handle, FATE_LIVE);
    session_reply(handle->session, id, 0,
                  &(struct message){.who = slot->owner,
                                    .access = access_of(handle),
                                    .size = slot->size,
                                    .slot = slot->id,
                                    .segment = segment->record->id,
                                    .extent = segment->base ? segment->record->size : 0,
                                    .header = slot->header_offset,
                                    .offset = slot->data_offset},
                  segment->fd);
}

static int own(struct session *session, const struct message *request, struct slot *slot) {
    struct handle *handle;
    int code = create(session, request->handle, &handle);
    if (code) {
        slot_unref(slot);
        return code;
    }
    handle->slot = slot;
    handle->owns = handle->writable = true;
    reply_mapped(handle, request->id);
    return 0;
}

int handle_alloc(struct session *session, const struct message *request) {
    struct slot *slot;
    enum slot_kind kind = request->kind == SLOT_INTERNAL ? SLOT_INTERNAL : SLOT_ALLOCATED;
    return slot_allocate(&session->owner, request->size, kind, &slot)
               ?: own(session, request, slot);
}

int handle_adopt(struct session *session, const struct message *request) {
    struct slot *slot;
    return slot_adopt(&session->owner, request->offset, request->size, request->flag, &slot)
               ?: own(session, request, slot);
}

static void on_grant_ended(struct holder *holder, enum fate fate, struct countdown *stopped) {
    (void)stopped;
    set_fate(CONTAINER_OF(holder, struct handle, holder), fate);
}

static void on_proxy_ended(struct proxy_user *user, enum fate fate) {
    set_fate(CONTAINER_OF(user, struct handle, user), fate);
}

static void on_proxy_resolved(struct proxy_user *user, int code) {
    struct handle *handle = CONTAINER_OF(user, struct handle, user);
    const struct proxy *proxy = user->proxy;
    if (code) {
        session_reply(handle->session, handle->request, code, NULL, -1);
        destroy(handle, FATE_RELEASED, NULL);
        return;
    }
    unsigned route;
    HASH_VALUE(&proxy->peer->address, sizeof proxy->peer->address, route);
    handle->writable = proxy->writable;
    set_fate(handle, FATE_LIVE);
    session_reply(handle->session, handle->request, 0,
                  &(struct message){.who = proxy->owner,
                                    .access = access_of(handle),
                                    .size = proxy->size,
                                    .offset = proxy->skew,
                                    .key = proxy->link,
                                    .route = route | UINT64_C(1) << 32},
                  -1);
}

int handle_import(struct session *session, const struct message *request) {
    const struct token *token = &request->token;
    struct grant *grant = NULL;
    struct handle *handle;
    int code = token_check(token);
    if (!code && (!address_is_set(&token->owner) || address_equal(&token->owner, &store->address)))
        code = grant_find(token, &grant);
    code = code ?: create(session, request->handle, &handle);
    if (code)
        return code;
    /* Another user's slot is reached as if it were remote, so only its owner's user maps it. */
    if (grant && grant->slot->record->uid == session->record->uid) {
        handle->slot = slot_ref(grant->slot);
        handle->writable = grant->record->access == SLOTCOMM_READ_WRITE;
        handle->holder.ended = on_grant_ended;
        holder_attach(&handle->holder, grant);
        reply_mapped(handle, request->id);
        return 0;
    }
    handle->request = request->id;
    handle->user = (struct proxy_user){.resolved = on_proxy_resolved, .ended = on_proxy_ended};
    proxy_import(&handle->user, token);
    return 0;
}

int handle_promote(struct session *session, const struct message *request) {
    struct handle *handle = handle_find(session, request->handle);
    struct message reply = {0};
    if (!handle || !handle->owns)
        return fail(SLOTCOMM_EINVAL, "only the handle from slotcomm_alloc or slotcomm_adopt can "
                                     "promote a slot; pass on the token that you imported instead");
    if (request->access != SLOTCOMM_READ && request->access != SLOTCOMM_READ_WRITE)
        return fail(SLOTCOMM_EINVAL,
                    "the access is unknown; pass SLOTCOMM_READ or SLOTCOMM_READ_WRITE");
    int code = grant_create(handle->slot, (slotcomm_access)request->access, &reply.token);
    if (!code)
        session_reply(session, request->id, 0, &reply, -1);
    return code;
}

int handle_own_grant(struct session *session, const struct token *token, struct grant **out) {
    int code = token_check(token) ?: grant_find(token, out);
    if (!code && (*out)->slot->record->owner.session != session->record->who.session)
        code = fail(SLOTCOMM_EINVAL,
                    "the token is another session's; only a slot's owner can revoke it");
    return code;
}

int handle_revoke(struct session *session, const struct message *request) {
    struct handle *handle = handle_find(session, request->handle);
    struct grant *grant;
    int code = handle_own_grant(session, &request->token, &grant);
    if (code)
        return code;
    if (request->handle && (!handle || !handle->owns || handle->slot != grant->slot))
        return fail(SLOTCOMM_EINVAL,
                    "the token was not promoted from this handle; pass the one that it came from");
    struct countdown *stopped = hold_reply(session, request);
    grant_end(grant, FATE_REVOKED, stopped);
    countdown_give_back(stopped);
    return 0;
}

int handle_release(struct session *session, const struct message *request) {
    struct handle *handle = handle_find(session, request->handle);
    struct countdown *stopped = hold_reply(session, request);
    if (handle)
        destroy(handle, FATE_RELEASED, stopped);
    countdown_give_back(stopped);
    return 0;
}

void handles_release_all(struct session *session, const struct message *request) {
    struct countdown *stopped = hold_reply(session, request);
    while (session->handles)
        destroy(session->handles, FATE_RELEASED, stopped);
    countdown_give_back(stopped);
}

void handles_end(struct session *session) {
    for (struct held_reply *held = held_replies; held; held = held->next)
        if (held->session == session)
            held->session = NULL;
    while (session->handles)
        destroy(session->handles, FATE_DIED, NULL);
}
