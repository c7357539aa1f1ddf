/* A peer's slot that this node has imported. All local handles from one token share one proxy. */
#pragma once

#include "daemon/fabric/fabric.h"
#include "daemon/peer/peer.h"

struct proxy_user {
    struct proxy_user *prev, *next;
    struct proxy *proxy;
    /* Called once, perhaps from within proxy_import. With an error, the user must leave. */
    void (*resolved)(struct proxy_user *user, int code);
    void (*ended)(struct proxy_user *user, enum fate fate);
};

struct proxy {
    struct peer *peer;
    uint32_t number;
    enum fate fate; /* FATE_NONE until the peer has answered */
    struct secret secret;
    struct identity owner;
    uint64_t size;
    bool writable;
    uint8_t skew;
    uint64_t link; /* shared only with proxies of the same connection */
    struct remote_region remote;
    uint32_t notice; /* lets a write count itself at the target, or 0 */
    struct proxy_user *users;
    size_t pins;
    bool listed, exported;
    bool renewing; /* it has been imported anew, and the answer is due */
    UT_hash_handle hh, by_token;
};

void proxy_import(struct proxy_user *user, const struct token *token);
/* `dead` names the user if it died. */
void proxy_leave(struct proxy_user *user, const struct identity *dead);

/* A pin keeps the peer from reusing the memory while RMA is under way. */
struct proxy *proxy_pin(struct proxy *proxy);
void proxy_unpin(struct proxy *proxy);

void proxy_resolve(struct peer *peer, const struct message *message);
void proxy_revoke(struct peer *peer, const struct message *message);
void proxies_lose_peer(struct peer *peer);

/* Takes up an import that the last run had finished. `known` has its secret, number, fate, owner,
 * size, access and skew. Without `peer`, the fate must not be FATE_LIVE. */
void proxy_restore(struct proxy_user *user, struct peer *peer, const struct proxy *known);
/* Imports them all anew, on a link that resumes. */
void proxies_renew(struct peer *peer);
