/* A session's hold on a slot, under a number that the client chose. */
#pragma once

#include "daemon/memory/grant.h"
#include "daemon/peer/proxy.h"
#include "daemon/session/session.h"

struct handle_record {
    uint32_t session, number;
    uint32_t slot, grant; /* if the client maps it */
    uint8_t fate;
    bool owns, writable;

    /* If it goes through a lane: */
    uint8_t skew;
    uint32_t proxy;
    struct token token;
    uint64_t request; /* the import, which waits for the proxy */
    uint64_t size;
    struct identity owner;
};
FITS_A_RECORD(struct handle_record);

struct handle {
    struct handle_record *record;
    uint32_t number;
    struct session *session;
    enum fate fate; /* FATE_NONE while its import is under way */
    bool owns, writable, has_lane;
    struct slot *slot;      /* if the client maps it */
    struct holder holder;   /* if it maps another's */
    struct proxy_user user; /* if it goes through a lane */

    struct charge charge;
    UT_hash_handle hh;
};

struct handle *handle_find(struct session *session, uint64_t number);

/* Finds a grant that this session made. */
int handle_own_grant(struct session *session, const struct token *token, struct grant **out);

/* Each answers its request, at once or later, unless it gives an error. */
int handle_alloc(struct session *session, const struct message *request);
int handle_adopt(struct session *session, const struct message *request);
int handle_import(struct session *session, const struct message *request);
int handle_promote(struct session *session, const struct message *request);
int handle_revoke(struct session *session, const struct message *request);
int handle_release(struct session *session, const struct message *request);
void handles_release_all(struct session *session, const struct message *request);

/* Drops what a dead client still holds. */
void handles_end(struct session *session);

void handles_restore(void);
