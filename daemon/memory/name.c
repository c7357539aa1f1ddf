#include "daemon/memory/name.h"

#include "daemon/log.h"
#include <slotcomm/name.h>

static struct name *names;

static uint32_t user_of(const struct name *name) {
    return name->slot->record->uid;
}

static struct name *first_called(struct bytes text) {
    struct name *name;
    HASH_FIND(hh, names, text.data, text.size, name);
    return name;
}

static struct name *find(uint64_t uid, struct bytes text) {
    struct name *name = first_called(text);
    while (name && user_of(name) != uid)
        name = name->namesake;
    return name;
}

static void list(struct name *name) {
    struct name *first = first_called(bytes_of(name->text));
    if (first) {
        name->namesake = first->namesake;
        first->namesake = name;
    } else {
        HASH_ADD_STR(names, text, name);
    }
}

static void unlist(struct name *name) {
    struct name *before = first_called(bytes_of(name->text));
    if (before == name) {
        HASH_DEL(names, name);
        if (name->namesake)
            HASH_ADD_STR(names, text, name->namesake);
        return;
    }
    while (before->namesake != name)
        before = before->namesake;
    before->namesake = name->namesake;
}

static void forget(struct name *name) {
    store_remove(name->record);
    unlist(name);
    for (size_t i = 0; i < COUNT_OF(name->holds); i++)
        holder_detach(&name->holds[i].holder);
    name->slot->name = NULL;
    free(name);
}

static void on_grant_ended(struct holder *holder, enum fate fate, struct countdown *stopped) {
    (void)fate, (void)stopped;
    forget(CONTAINER_OF(holder, struct name_hold, holder)->name);
}

static void end(struct name *name, struct countdown *stopped) {
    struct slot *slot = name->slot;
    struct grant *reading = name->holds[0].holder.grant, *writing = name->holds[1].holder.grant;
    forget(name);
    grant_end(reading, FATE_REVOKED, stopped);
    grant_end(writing, FATE_REVOKED, stopped);
    if (!slot->has_owner)
        slot_end(slot, FATE_RELEASED, stopped);
}

static void attach(struct name *name, struct grant *const grants[2]) {
    name->slot = grants[0]->slot;
    name->slot->name = name;
    for (size_t i = 0; i < COUNT_OF(name->holds); i++) {
        name->holds[i] = (struct name_hold){{.ended = on_grant_ended}, name};
        holder_attach(&name->holds[i].holder, grants[i]);
    }
    list(name);
}

static int check_request(const struct slot *slot, const struct message *request) {
    if (request->kind > SLOTCOMM_EVERYONE ||
        (request->access != SLOTCOMM_READ && request->access != SLOTCOMM_READ_WRITE))
        return fail(SLOTCOMM_EINVAL,
                    "the options' audience or access is unknown; see slotcomm/name.h");
    if (slot->name)
        return fail(SLOTCOMM_EINVAL, "the slot is called \"%s\" already; remove that name first",
                    slot->name->text);
    int code = name_check(request->text);
    if (!code && !request->flag && find(slot->record->uid, request->text))
        return fail(SLOTCOMM_EEXIST, "the name \"%.*s\" is taken; remove it, or replace it",
                    BYTES_AS_TEXT(request->text));
    return code;
}

int name_publish(struct slot *slot, const struct message *request, struct countdown *stopped) {
    struct grant *grants[2] = {0};
    int code = check_request(slot, request) ?: grant_create(slot, SLOTCOMM_READ, &grants[0]);
    if (code || (code = grant_create(slot, SLOTCOMM_READ_WRITE, &grants[1]))) {
        if (grants[0])
            grant_end(grants[0], FATE_REVOKED, NULL);
        return code;
    }
    struct name *replaced = find(slot->record->uid, request->text);
    struct name *name = must(calloc(1, sizeof *name + request->text.size + 1));
    memcpy(name->text, request->text.data, request->text.size);
    name->record = store_add(RECORD_NAME, name);
    *name->record = (struct name_record){
        .grants = {store_number(grants[0]->record), store_number(grants[1]->record)},
        .gid = (uint32_t)request->key,
        .audience = (uint8_t)request->kind,
        .access = (uint8_t)request->access,
        .length = (uint8_t)request->text.size};
    store_write_annex(name->record, 0, request->text);
    name->record->serial = store_new_id();
    attach(name, grants);
    if (replaced)
        end(replaced, stopped);
    return 0;
}

static int fail_unknown(struct bytes text) {
    return fail(SLOTCOMM_ENOENT,
                "no slot that you may reach is called \"%.*s\" there; see `slotcomm names`",
                BYTES_AS_TEXT(text));
}

int name_remove(uint32_t uid, const struct message *request, struct countdown *stopped) {
    uint32_t owner = request->kind == SLOTCOMM_OF_USER ? (uint32_t)request->key : uid;
    int code = name_check(request->text);
    if (code)
        return code;
    if (!user_may_see(uid, owner))
        return fail(SLOTCOMM_EPERM, "only root can remove another user's name; ask its owner");
    struct name *name = find(owner, request->text);
    if (!name)
        return fail_unknown(request->text);
    end(name, stopped);
    return 0;
}

static bool is_shared_with(const struct name *name, struct bytes gids) {
    for (size_t at = 0; at + sizeof(uint32_t) <= gids.size; at += sizeof(uint32_t))
        if (name->record->audience == SLOTCOMM_UNIX_GROUP &&
            memcmp((const char *)gids.data + at, &name->record->gid, sizeof(uint32_t)) == 0)
            return true;
    return name->record->audience == SLOTCOMM_EVERYONE;
}

static int choose(const struct message *inquiry, struct name **out) {
    bool of_user = inquiry->kind == SLOTCOMM_OF_USER;
    *out = !of_user || inquiry->key == inquiry->user ? find(inquiry->user, inquiry->text) : NULL;
    if (*out)
        return 0;
    for (struct name *name = first_called(inquiry->text); name; name = name->namesake) {
        if (!(of_user ? user_of(name) == inquiry->key : inquiry->kind == SLOTCOMM_OF_ANYONE) ||
            !is_shared_with(name, inquiry->data))
            continue;
        if (*out)
            return fail(SLOTCOMM_EINVAL, "users %u and %u both share a \"%s\"; say whose you want",
                        user_of(*out), user_of(name), name->text);
        *out = name;
    }
    return *out ? 0 : fail_unknown(inquiry->text);
}

int name_look_up(const struct message *inquiry, struct token *out) {
    struct name *name = NULL;
    int code = name_check(inquiry->text) ?: choose(inquiry, &name);
    if (code)
        return code;
    bool may_write = user_of(name) == inquiry->user || name->record->access == SLOTCOMM_READ_WRITE;
    if (inquiry->access == SLOTCOMM_READ_WRITE && !may_write)
        return fail(SLOTCOMM_EREADONLY,
                    "\"%s\" is shared for reading only; open it with SLOTCOMM_READ", name->text);
    *out = grant_token(name->holds[may_write && inquiry->access != SLOTCOMM_READ].holder.grant);
    return 0;
}

static bool are_a_pair(struct grant *const grants[2]) {
    return grants[0] && grants[1] && grants[0] != grants[1] && grants[0]->slot == grants[1]->slot &&
           !grants[0]->slot->name;
}

static void *revive(void *body) {
    struct name_record *record = body;
    struct grant *grants[2] = {store_object(RECORD_GRANT, record->grants[0]),
                               store_object(RECORD_GRANT, record->grants[1])};
    struct name *name = must(calloc(1, sizeof *name + record->length + 1));
    if (!record->serial || !are_a_pair(grants) ||
        !store_read_annex(record, name->text, record->length) ||
        name_check((struct bytes){name->text, record->length})) {
        free(name);
        return NULL;
    }
    /* The last run may have died while one replaced the other. */
    struct name *rival = find(grants[0]->slot->record->uid, bytes_of(name->text));
    if (rival && rival->record->serial > record->serial) {
        free(name);
        return NULL;
    }
    if (rival)
        forget(rival);
    name->record = record;
    attach(name, grants);
    return name;
}

void names_restore(void) {
    store_revive(RECORD_NAME, revive);
}

void names_log_persistent(const char *prospect) {
    uint64_t cursor = 0;
    for (const struct name *name; (name = store_next(RECORD_NAME, &cursor));)
        if (slot_persists(name->slot))
            log_about_user(LOG_LEVEL_WARNING, user_of(name),
                           "the persistent slot \"%s\" of user %u, with %zu bytes, %s", name->text,
                           user_of(name), name->slot->size, prospect);
}

void names_close(void) {
    while (names)
        end(names, NULL);
}
