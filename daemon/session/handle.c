#include "daemon/session/handle.h"

#include "daemon/log.h"
#include "daemon/session/lane.h"

#include "daemon/memory/name.h"
#include "daemon/peer/reach.h"
#include "daemon/session/promise.h"

struct handle *handle_find(struct session *session, uint64_t number) {
    struct handle *handle;
    uint32_t key = (uint32_t)MIN(number, UINT32_MAX);
    HASH_FIND(hh, session->handles, &key, sizeof key, handle);
    return handle;
}

static void set_fate(struct handle *handle, enum fate fate) {
    handle->record->writable = handle->writable;
    store_order();
    handle->record->fate = handle->fate = fate;
    atomic_store(&handle->session->page->fates[handle->number], fate);
    if (fate != FATE_LIVE)
        session_note_ending(handle->session);
}

static int check_number(struct session *session, uint64_t number) {
    if (number && number < MAX_HANDLES && !handle_find(session, number))
        return 0;
    return fail(SLOTCOMM_EINVAL, "the handle's number is out of range or in use");
}

/* `record` is NULL unless the last run left one. */
static int create(struct session *session, uint64_t number, struct handle_record *record,
                  struct handle **out) {
    struct charge charge;
    int code = check_number(session, number)
                   ?: charge_take(&charge, session->record->uid, RESOURCE_REFERENCES, 1);
    if (code)
        return code;
    struct handle *handle = *out = NEW(struct handle);
    *handle = (struct handle){.number = (uint32_t)number, .session = session, .charge = charge};
    handle->record = record ?: store_add(RECORD_HANDLE, handle);
    handle->record->session = store_number(session->record);
    handle->record->number = handle->number;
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

static void let_go(struct handle *handle, enum fate fate, struct countdown *stopped) {
    struct slot *slot = handle->slot;
    if (handle->owns)
        slot->has_owner = false;
    if (handle->owns && !slot_persists(slot)) {
        slot_end(slot, fate, stopped);
        return;
    }
    if (fate == FATE_DIED)
        return_tallies_and_ranges(handle);
    if (fate == FATE_DIED && handle->writable && (handle->owns || handle->holder.grant))
        slot_lose_writer(slot, &handle->session->record->who);
    holder_detach(&handle->holder);
    if (!handle->owns) /* otherwise the reference is now the name's */
        slot_unref(slot);
}

static void destroy(struct handle *handle, enum fate fate, struct countdown *stopped) {
    struct session *session = handle->session;
    const struct identity *dead = fate == FATE_DIED ? &session->record->who : NULL;
    lanes_forget(session, handle);
    store_remove(handle->record);
    if (handle->user.proxy)
        proxy_leave(&handle->user, dead);
    else if (handle->slot)
        let_go(handle, fate, stopped);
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
    handle->record->slot = store_number(slot);
    handle->record->owns = handle->owns;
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
    int code = create(session, request->handle, NULL, &handle);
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
    enum slot_kind kind = request->kind == SLOT_INTERNAL || request->kind == SLOT_PERSISTENT
                              ? (enum slot_kind)request->kind
                              : SLOT_ALLOCATED;
    return slot_allocate(&session->owner, request->size, kind, &slot)
               ?: own(session, request, slot);
}

int handle_adopt(struct session *session, const struct message *request) {
    struct slot *slot;
    /* Checked first, so that a request which is repeated after a crash starts no second mirror. */
    int code = check_number(session, request->handle);
    code =
        code ?: slot_adopt(&session->owner, request->offset, request->size, request->flag, &slot);
    return code ?: own(session, request, slot);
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
        session_reply(handle->session, handle->record->request, code, NULL, -1);
        destroy(handle, FATE_RELEASED, NULL);
        return;
    }
    unsigned route;
    HASH_VALUE(&proxy->peer->address, sizeof proxy->peer->address, route);
    handle->writable = proxy->writable;
    handle->record->proxy = proxy->number;
    handle->record->size = proxy->size;
    handle->record->skew = proxy->skew;
    handle->record->owner = proxy->owner;
    set_fate(handle, FATE_LIVE);
    session_reply(handle->session, handle->record->request, 0,
                  &(struct message){.who = proxy->owner,
                                    .access = access_of(handle),
                                    .size = proxy->size,
                                    .offset = proxy->skew,
                                    .key = proxy->link,
                                    .route = route | UINT64_C(1) << 32},
                  -1);
    handle->record->request = 0;
}

static const struct proxy_user PROXY_USER = {.resolved = on_proxy_resolved,
                                             .ended = on_proxy_ended};

static void hold_grant(struct handle *handle, struct grant *grant) {
    handle->record->grant = store_number(grant->record);
    handle->holder.ended = on_grant_ended;
    holder_attach(&handle->holder, grant);
}

int handle_import(struct session *session, const struct message *request) {
    const struct token *token = &request->token;
    struct grant *grant = NULL;
    struct handle *handle;
    int code = token_check(token);
    if (!code && (!address_is_set(&token->owner) || address_equal(&token->owner, &store->address)))
        code = grant_find(token, &grant);
    code = code ?: reach_token(token, session->record->uid);
    code = code ?: create(session, request->handle, NULL, &handle);
    if (code)
        return code;
    /* Another user's slot is reached as if it were remote, so only its owner's user maps it. */
    if (grant && grant->slot->record->uid == session->record->uid) {
        handle->slot = slot_ref(grant->slot);
        handle->writable = grant->record->access == SLOTCOMM_READ_WRITE;
        hold_grant(handle, grant);
        reply_mapped(handle, request->id);
        return 0;
    }
    handle->record->token = *token;
    store_order();
    handle->record->request = request->id;
    handle->user = PROXY_USER;
    proxy_import(&handle->user, token);
    return 0;
}

int handle_promote(struct session *session, const struct message *request) {
    struct handle *handle = handle_find(session, request->handle);
    struct grant *grant;
    if (!handle || !handle->owns)
        return fail(SLOTCOMM_EINVAL, "only the handle from slotcomm_alloc or slotcomm_adopt can "
                                     "promote a slot; pass on the token that you imported instead");
    if (request->access != SLOTCOMM_READ && request->access != SLOTCOMM_READ_WRITE)
        return fail(SLOTCOMM_EINVAL,
                    "the access is unknown; pass SLOTCOMM_READ or SLOTCOMM_READ_WRITE");
    int code = grant_create(handle->slot, (slotcomm_access)request->access, &grant);
    if (!code)
        session_reply(session, request->id, 0, &(struct message){.token = grant_token(grant)}, -1);
    return code;
}

int handle_own_grant(struct session *session, const struct token *token, struct grant **out) {
    int code = token_check(token) ?: grant_find(token, out);
    if (!code && (!(*out)->slot->has_owner ||
                  (*out)->slot->record->owner.session != session->record->who.session))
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
    struct countdown *stopped = promise_when_stopped(session, request);
    grant_end(grant, FATE_REVOKED, stopped);
    return promise_settle(stopped, 0);
}

int handle_release(struct session *session, const struct message *request) {
    struct handle *handle = handle_find(session, request->handle);
    struct countdown *stopped = promise_when_stopped(session, request);
    if (handle)
        destroy(handle, FATE_RELEASED, stopped);
    return promise_settle(stopped, 0);
}

void handles_release_all(struct session *session, const struct message *request) {
    struct countdown *stopped = promise_when_stopped(session, request);
    while (session->handles)
        destroy(session->handles, FATE_RELEASED, stopped);
    promise_settle(stopped, 0);
}

void handles_end(struct session *session) {
    for (struct handle *handle = session->handles; handle && session->dropped;
         handle = handle->hh.next)
        if (handle->owns)
            handle->slot->segment->spared = true;
    while (session->handles)
        destroy(session->handles, FATE_DIED, NULL);
}

static enum fate restore_mapped(struct handle *handle, struct slot *slot) {
    const struct handle_record *record = handle->record;
    struct grant *grant = store_object(RECORD_GRANT, record->grant);
    handle->owns = record->owns;
    slot->has_owner |= record->owns;
    handle->slot = record->owns ? slot : slot_ref(slot);
    if (record->owns || record->fate != FATE_LIVE)
        return record->fate;
    if (grant)
        hold_grant(handle, grant);
    return grant ? FATE_LIVE : FATE_REVOKED;
}

static enum fate restore_proxied(struct handle *handle) {
    const struct handle_record *record = handle->record;
    struct peer *peer = peer_find(&record->token.owner);
    enum fate fate = record->fate == FATE_LIVE && !peer ? FATE_NODE_LOST : record->fate;
    handle->user = PROXY_USER;
    proxy_restore(&handle->user, peer,
                  &(struct proxy){.number = record->proxy,
                                  .fate = fate,
                                  .secret = record->token.secret,
                                  .owner = record->owner,
                                  .size = record->size,
                                  .writable = record->writable,
                                  .skew = record->skew});
    return fate;
}

static bool is_sound(const struct handle_record *record, const struct session *session,
                     const struct slot *slot) {
    if (!session->page || record->fate >= FATE_COUNT ||
        !store_flags_are_sound(&record->owns, &record->writable))
        return false;
    if (!slot)
        return !record->slot && !record->owns;
    const struct grant *grant = store_object(RECORD_GRANT, record->grant);
    return !record->request && slot->record->uid == session->record->uid &&
           (record->owns ? !slot->has_owner : !grant || grant->slot == slot);
}

static void *revive(void *body) {
    struct handle_record *record = body;
    struct session *session = store_object(RECORD_SESSION, record->session);
    struct slot *slot = store_object(RECORD_SLOT, record->slot);
    struct handle *handle;
    if (!session || (!record->fate && !record->request))
        return NULL;
    if (!is_sound(record, session, slot) || create(session, record->number, record, &handle)) {
        error_set("one of its slots did not outlast the restart");
        session_expel(session);
        return NULL;
    }
    handle->writable = record->writable;
    if (!record->request)
        set_fate(handle, slot ? restore_mapped(handle, slot) : restore_proxied(handle));
    return handle;
}

/* Imports that were under way start again last, so that they take no restored proxy's number. */
void handles_restore(void) {
    uint64_t cursor = 0;
    store_revive(RECORD_HANDLE, revive);
    for (struct handle *handle; (handle = store_next(RECORD_HANDLE, &cursor));) {
        if (!handle->record->request)
            continue;
        handle->user = PROXY_USER;
        proxy_import(&handle->user, &handle->record->token);
    }
}
