#include "daemon/memory/grant.h"

#include "daemon/log.h"
#include <sodium.h>
#include <utlist.h>

static struct grant *grants;
static void (*stamp_secret)(struct secret *secret);

void grants_stamp_with(void (*stamp)(struct secret *secret)) {
    stamp_secret = stamp;
}

struct countdown *countdown_share(struct countdown *countdown) {
    if (countdown)
        countdown->shares++;
    return countdown;
}

void countdown_give_back(struct countdown *countdown) {
    if (countdown && --countdown->shares == 0)
        countdown->done(countdown);
}

static void list(struct grant *grant) {
    DL_APPEND(grant->slot->grants, grant);
    HASH_ADD_KEYPTR(hh, grants, &grant->record->secret, sizeof grant->record->secret, grant);
}

int grant_create(struct slot *slot, slotcomm_access access, struct grant **out) {
    struct charge charge;
    int code = charge_take(&charge, slot->record->uid, RESOURCE_REFERENCES, 1);
    if (code)
        return code;
    struct grant *grant = *out = NEW(struct grant);
    struct grant_record *record = store_add(RECORD_GRANT, grant);
    record->access = access;
    randombytes_buf(&record->secret, sizeof record->secret);
    if (stamp_secret)
        stamp_secret(&record->secret);
    record->slot = store_number(slot->record); /* last, so that no run finds it without a secret */
    *grant = (struct grant){.record = record, .slot = slot, .charge = charge};
    list(grant);
    return 0;
}

struct token grant_token(const struct grant *grant) {
    return token_make(&store->address, &grant->record->secret);
}

static void *revive(void *body) {
    struct grant_record *record = body;
    struct slot *slot = store_object(RECORD_SLOT, record->slot);
    if (!slot)
        return NULL;
    struct grant *grant = NEW(struct grant);
    *grant = (struct grant){.record = record, .slot = slot};
    must(!charge_take(&grant->charge, slot->record->uid, RESOURCE_REFERENCES, 1));
    list(grant);
    return grant;
}

void grants_restore(void) {
    store_revive(RECORD_GRANT, revive);
}

int grant_find(const struct token *token, struct grant **out) {
    HASH_FIND(hh, grants, &token->secret, sizeof token->secret, *out);
    if (*out && address_equal(&token->owner, &store->address))
        return 0;
    return fail(SLOTCOMM_ESTALE,
                "the token is stale or forged: its slot was released, its owner or daemon has "
                "ended, or it was revoked%s; get a new one from the owner",
                address_is_set(&token->owner) || !address_is_set(&store->address)
                    ? ""
                    : " (or it comes from a daemon without --listen)");
}

void grant_end(struct grant *grant, enum fate fate, struct countdown *stopped) {
    while (grant->holders) {
        struct holder *holder = grant->holders;
        holder_detach(holder);
        holder->ended(holder, fate, stopped);
    }
    DL_DELETE(grant->slot->grants, grant);
    HASH_DEL(grants, grant);
    charge_return(&grant->charge);
    store_remove(grant->record);
    free(grant);
}

void slot_end(struct slot *slot, enum fate fate, struct countdown *stopped) {
    struct grant *grant, *next;
    slot->record->fate = fate;
    DL_FOREACH_SAFE (slot->grants, grant, next)
        grant_end(grant, fate, stopped);
    slot_unref(slot);
}

void holder_attach(struct holder *holder, struct grant *grant) {
    holder->grant = grant;
    DL_APPEND(grant->holders, holder);
}

void holder_detach(struct holder *holder) {
    if (holder->grant)
        DL_DELETE(holder->grant->holders, holder);
    holder->grant = NULL;
}
