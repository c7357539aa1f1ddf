/* Names of slots. A name holds two grants, which it gives to those who may open it, and ends with
 * them. It takes a persistent slot over when the creator lets go. */
#pragma once

#include "daemon/memory/grant.h"

/* Its annex holds the text. */
struct name_record {
    uint64_t serial;
    uint32_t grants[2]; /* for reading, and for writing too */
    uint32_t gid;
    uint8_t audience, access;
    uint8_t length;
};

struct name {
    struct name_record *record;
    struct slot *slot;
    struct name_hold {
        struct holder holder;
        struct name *name;
    } holds[2];
    struct name *namesake; /* of another user; only the first of them is in the table */
    UT_hash_handle hh;
    char text[];
};

/* `request` is a MESSAGE_PUBLISH, and `stopped` is for the name that it replaces. */
int name_publish(struct slot *slot, const struct message *request, struct countdown *stopped);
/* `request` is a MESSAGE_REMOVE. */
int name_remove(uint32_t uid, const struct message *request, struct countdown *stopped);
/* `inquiry` is a PEER_LOOK_UP. */
int name_look_up(const struct message *inquiry, struct token *out);

static inline bool slot_persists(const struct slot *slot) {
    return slot->name && slot->record->kind == SLOT_PERSISTENT;
}

void names_restore(void);
/* Logs each persistent slot with what becomes of it. */
void names_log_persistent(const char *prospect);
void names_close(void);
