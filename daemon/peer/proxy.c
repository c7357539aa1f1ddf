#include "daemon/peer/proxy.h"

#include "daemon/peer/resume.h"
#include "daemon/peer/stream.h"
#include "daemon/store.h"
#include <utlist.h>

static struct proxy *find(struct peer *peer, uint64_t wide_number) {
    struct proxy *proxy;
    uint32_t number = (uint32_t)wide_number;
    HASH_FIND(hh, peer->proxies, &number, sizeof number, proxy);
    return proxy;
}

static void set_renewing(struct proxy *proxy, bool renewing) {
    proxy->peer->renewals += (size_t)(renewing - proxy->renewing);
    proxy->renewing = renewing;
    resume_set_window(proxy->peer);
}

static void list(struct proxy *proxy) {
    proxy->listed = true;
    proxy->link = proxy->peer->record->link;
    HASH_ADD(hh, proxy->peer->proxies, number, sizeof proxy->number, proxy);
    HASH_ADD(by_token, proxy->peer->proxies_by_token, secret, sizeof proxy->secret, proxy);
}

static void ask_for(const struct proxy *proxy) {
    stream_tell(proxy->peer,
                &(struct message){.type = PEER_IMPORT,
                                  .handle = proxy->number,
                                  .token = token_make(&proxy->peer->address, &proxy->secret)});
}

static void unlist(struct proxy *proxy) {
    set_renewing(proxy, false);
    if (proxy->listed) {
        HASH_DEL(proxy->peer->proxies, proxy);
        HASH_DELETE(by_token, proxy->peer->proxies_by_token, proxy);
    }
    proxy->listed = false;
}

/* Lets the peer go once the proxy is of no more use, and frees it once nobody refers to it. */
static void settle(struct proxy *proxy) {
    if (proxy->pins || proxy->fate == FATE_NONE || (proxy->fate == FATE_LIVE && proxy->users))
        return;
    unlist(proxy);
    if (proxy->exported)
        stream_tell(proxy->peer, &(struct message){.type = PEER_DROPPED, .handle = proxy->number});
    proxy->exported = false;
    if (!proxy->users) {
        peer_unref(proxy->peer);
        free(proxy);
    }
}

struct proxy *proxy_pin(struct proxy *proxy) {
    proxy->pins++;
    return proxy;
}

void proxy_unpin(struct proxy *proxy) {
    proxy->pins--;
    settle(proxy);
}

static struct proxy *create(struct peer *peer, const struct token *token) {
    struct proxy *proxy = NEW(struct proxy);
    do
        proxy->number = ++peer->last_proxy;
    while (find(peer, proxy->number));
    proxy->peer = peer_ref(peer);
    proxy->secret = token->secret;
    list(proxy);
    ask_for(proxy);
    return proxy;
}

void proxy_import(struct proxy_user *user, const struct token *token) {
    struct peer *peer = peer_at(&token->owner);
    struct proxy *proxy;
    HASH_FIND(by_token, peer->proxies_by_token, &token->secret, sizeof token->secret, proxy);
    user->proxy = proxy = proxy ?: create(peer, token);
    DL_APPEND(proxy->users, user);
    if (proxy->fate == FATE_LIVE)
        user->resolved(user, 0);
}

void proxy_leave(struct proxy_user *user, const struct identity *dead) {
    struct proxy *proxy = user->proxy;
    if (dead && proxy->writable && proxy->fate == FATE_LIVE)
        stream_tell(
            proxy->peer,
            &(struct message){.type = PEER_WRITER_DIED, .handle = proxy->number, .who = *dead});
    DL_DELETE(proxy->users, user);
    user->proxy = NULL;
    settle(proxy);
}

static void change_fate(struct proxy *proxy, enum fate fate, int code) {
    struct proxy_user *user, *next;
    bool was_pending = proxy->fate == FATE_NONE;
    proxy_pin(proxy)->fate = fate;
    if (fate != FATE_LIVE)
        unlist(proxy);
    DL_FOREACH_SAFE (proxy->users, user, next) {
        if (was_pending)
            user->resolved(user, code);
        else
            user->ended(user, fate);
    }
    proxy_unpin(proxy);
}

void proxy_resolve(struct peer *peer, const struct message *message) {
    struct proxy *proxy = find(peer, message->handle);
    if (!proxy) /* a renewal has crossed its end */
        return;
    if (proxy->fate != FATE_NONE && !proxy->renewing) {
        peer_misbehaved(peer, "an answer to no import");
        return;
    }
    int code = message_error(message);
    proxy->exported = !code;
    set_renewing(proxy, false);
    if (code) {
        change_fate(proxy, FATE_REVOKED, code);
        return;
    }
    proxy->owner = message->who;
    proxy->size = message->size;
    proxy->skew = message->header % sizeof(uint64_t);
    proxy->writable = message->access == SLOTCOMM_READ_WRITE;
    proxy->remote = (struct remote_region){message->key, message->offset};
    proxy->notice = fabric_gives_notice() ? (uint32_t)message->slot : 0;
    if (proxy->fate == FATE_NONE)
        change_fate(proxy, FATE_LIVE, 0);
}

void proxy_revoke(struct peer *peer, const struct message *message) {
    struct proxy *proxy = find(peer, message->handle);
    bool has_cause = message->kind == FATE_RELEASED || message->kind == FATE_DIED;
    if (proxy && proxy->fate == FATE_LIVE) /* otherwise it has crossed our drop */
        change_fate(proxy, has_cause ? (enum fate)message->kind : FATE_REVOKED, 0);
}

void proxies_lose_peer(struct peer *peer) {
    while (peer->proxies)
        change_fate(peer->proxies, FATE_NODE_LOST, peer_error(peer));
}

void proxy_restore(struct proxy_user *user, struct peer *peer, const struct proxy *known) {
    bool lives = known->fate == FATE_LIVE;
    struct proxy *proxy = lives ? find(peer, known->number) : NULL;
    if (!proxy) {
        proxy = NEW(struct proxy);
        *proxy = *known;
        proxy->peer = peer_ref(lives ? peer : peer_at(&store->address));
        proxy->exported = lives;
        if (lives) {
            list(proxy);
            peer->last_proxy = MAX(peer->last_proxy, proxy->number);
        }
    }
    user->proxy = proxy;
    DL_APPEND(proxy->users, user);
}

void proxies_renew(struct peer *peer) {
    for (struct proxy *proxy = peer->proxies; proxy; proxy = proxy->hh.next) {
        set_renewing(proxy, proxy->fate == FATE_LIVE);
        ask_for(proxy);
    }
}
