#include "daemon/peer/peer.h"

#include "daemon/config.h"
#include "daemon/fabric/fabric.h"
#include "daemon/log.h"
#include "daemon/peer/export.h"
#include "daemon/peer/flight.h"
#include "daemon/peer/group.h"
#include "daemon/peer/handshake.h"
#include "daemon/peer/inquiry.h"
#include "daemon/peer/rendezvous.h"
#include "daemon/peer/resume.h"
#include "daemon/peer/stream.h"
#include <uv.h>

enum { BEATS_IN_TIMEOUT = 7, LAZY_ACKNOWLEDGEMENT_MS = 1 };
/* An away peer is dialled at each beat, and has only RESTART_PATIENCE. */
#define HEARTBEAT_MS MIN(config.peer_timeout_ms / BEATS_IN_TIMEOUT, 500)

static struct peer *peers, *peers_by_cookie, *busy_peers;
static bool closing;
static uv_timer_t heartbeat, acknowledgement_timer;

/* There a beat waits behind bulk data, so it is given longer than on the link. */
#define FABRIC_TIMEOUT (3 * PEER_TIMEOUT)

static bool fabric_has_failed(const struct peer *peer, uint64_t now) {
    return (peer->refused_since && now - peer->refused_since > PEER_TIMEOUT) ||
           (peer->beats_on_fabric && now - peer->heard_on_fabric_at > FABRIC_TIMEOUT);
}

static void on_heartbeat(uv_timer_t *timer) {
    struct peer *peer, *next;
    uint64_t now = now_ns();
    HASH_ITER (hh, peers, peer, next) {
        if (peer->is_self)
            continue;
        if (peer->state == PEER_AWAY && now - peer->heard_at > RESTART_PATIENCE)
            peer_lose(peer, fail(SLOTCOMM_ENODE, "it has not come back within %.0f s",
                                 (double)RESTART_PATIENCE / SECOND));
        else if (peer->state == PEER_AWAY)
            handshake_dial(peer);
        else if (now - peer->heard_at > PEER_TIMEOUT)
            peer_lose(peer, fail(SLOTCOMM_ENODE, "it has not answered for %.1f s",
                                 (double)PEER_TIMEOUT / SECOND));
        else if (fabric_has_failed(peer, now))
            peer_lose(peer, fail(SLOTCOMM_ENODE, "its link works but its fabric port does not"));
        else if (peer->state == PEER_UP)
            stream_beat(peer);
    }
    groups_call_roll();
    if (!peers_count())
        uv_timer_stop(timer);
}

static void on_acknowledgements_due(uv_timer_t *timer) {
    (void)timer;
    for (struct peer *peer = peers; peer; peer = peer->hh.next)
        if (peer->applied != peer->acknowledged) {
            peer->acknowledge_now = true;
            peer_wake(peer);
        }
}

static struct peer *list(struct peer *peer, struct peer_record *record) {
    peer->record = record;
    peer->address = record->address;
    peer->references = 1; /* until its loss has been told */
    peer->heard_at = now_ns();
    peer->is_self = address_equal(&peer->address, &store->address);
    resume_set_window(peer);
    HASH_ADD(hh, peers, address, sizeof peer->address, peer);
    if (peer->is_self)
        peer->state = PEER_UP;
    else if (!uv_is_active((uv_handle_t *)&heartbeat))
        uv_timer_start(&heartbeat, on_heartbeat, HEARTBEAT_MS, HEARTBEAT_MS);
    return peer;
}

static struct peer *create(const struct address *address) {
    struct peer *peer = NEW(struct peer);
    struct peer_record *record = store_add(RECORD_PEER, peer);
    *record = (struct peer_record){.address = *address, .link = store_new_id()};
    return list(peer, record);
}

static void *revive(void *body) {
    struct peer_record *record = body;
    if (!store_flags_are_sound(&record->is_lost, &record->is_lost) || record->is_lost ||
        !record->link || peer_find(&record->address))
        return NULL;
    struct peer *peer = NEW(struct peer);
    peer->resuming = peer->puts_by = true;
    peer->was_up = record->bond;
    peer->state = record->bond ? PEER_AWAY : PEER_DIALLING;
    return list(peer, record);
}

void peers_restore(void) {
    store_revive(RECORD_PEER, revive);
}

void peers_resume(void) {
    struct peer *peer, *next;
    HASH_ITER (hh, peers, peer, next) {
        if (peer->resuming && peer->state != PEER_AWAY)
            resume_begin(peer);
        if (peer->state == PEER_DIALLING) /* it knows of no earlier link */
            resume_hear(peer, NULL);
        if (!peer->is_self)
            handshake_dial(peer);
    }
}

struct peer *peers_first(void) {
    return peers;
}

const struct address *peer_meant_by(const struct address *given) {
    return !address_is_set(given) || (!config.listen && address_is_loopback(given))
               ? &store->address
               : given;
}

void peers_open(void) {
    fabric_on_notice(export_take_notice);
    uv_timer_init(uv_default_loop(), &heartbeat);
    uv_timer_init(uv_default_loop(), &acknowledgement_timer);
}

void peers_close(void) {
    closing = true;
    while (peers)
        peer_lose(peers, fail(SLOTCOMM_ENODE, "this daemon is ending"));
    peers_turn();
    uv_close((uv_handle_t *)&heartbeat, NULL);
    uv_close((uv_handle_t *)&acknowledgement_timer, NULL);
}

size_t peers_count(void) {
    return HASH_COUNT(peers) - (peer_find(&store->address) != NULL);
}

struct peer *peer_find(const struct address *address) {
    struct peer *peer;
    HASH_FIND(hh, peers, address, sizeof *address, peer);
    return peer;
}

struct peer *peer_with_cookie(const struct secret *cookie) {
    struct peer *peer;
    HASH_FIND(by_cookie, peers_by_cookie, cookie, sizeof *cookie, peer);
    return peer;
}

struct peer *peer_at(const struct address *address) {
    struct peer *peer = peer_find(address);
    if (!peer) {
        peer = create(address);
        if (!peer->is_self)
            handshake_dial(peer);
    }
    return peer;
}

struct peer *peer_ref(struct peer *peer) {
    peer->references++;
    return peer;
}

void peer_unref(struct peer *peer) {
    if (!peer || --peer->references)
        return;
    buffer_free(&peer->in);
    buffer_free(&peer->out);
    buffer_free(&peer->put_by);
    free(peer->loss.sentence);
    free(peer);
}

void peer_establish(const struct credentials *credentials, struct watch *link, struct bytes early) {
    struct peer *peer = peer_find(&credentials->address);
    bool resumes = peer && peer->state == PEER_AWAY && peer->record->bond == credentials->bond;
    if (peer && peer->state != PEER_DIALLING && !resumes)
        peer_lose(peer, fail(SLOTCOMM_ENODE, "a new daemon has taken its place"));
    peer = peer_find(&credentials->address) ?: create(&credentials->address);
    handshake_abandon(peer);
    peer->link = link;
    struct secret pass = credentials->guards_fabric ? credentials->cookie : (struct secret){0};
    int code = fabric_add_peer(credentials->fabric_name, &pass, &peer->fabric_address);
    if (code) {
        peer_lose(peer, code);
        return;
    }
    peer->state = PEER_UP;
    peer->was_up = true;
    peer->heard_at = peer->heard_on_fabric_at = now_ns();
    peer->incarnation = credentials->incarnation;
    peer->cookie = credentials->cookie;
    peer->streams_on_fabric = credentials->streams_on_fabric;
    peer->beats_on_fabric = credentials->streams_on_fabric && credentials->guards_fabric;
    peer->confirmed = !credentials->accepted;
    HASH_ADD(by_cookie, peers_by_cookie, cookie, sizeof peer->cookie, peer);
    peer->has_store = credentials->has_store;
    log_info("linked to %s%s", address_format(&peer->address).text, resumes ? " again" : "");
    if (resumes) {
        resume_begin(peer);
    } else {
        memcpy(&peer->record->bond, &peer->cookie, sizeof peer->record->bond);
        peer->record->bond |= 1;
    }
    stream_start(peer, early);
}

static void unlink_as(struct peer *peer, enum peer_state state) {
    if (peer->state == PEER_UP && !peer->is_self) {
        HASH_DELETE(by_cookie, peers_by_cookie, peer);
        fabric_remove_peer(peer->fabric_address);
    }
    peer->state = state;
    handshake_abandon(peer);
    watch_close(peer->link);
    peer->link = NULL;
    peer_wake(peer);
}

void peer_lose(struct peer *peer, int code) {
    if (peer->state == PEER_LOST)
        return;
    error_set("%s the daemon at %s: %s%s", peer->was_up ? "lost" : "cannot reach",
              address_format(&peer->address).text, error_sentence(),
              code == SLOTCOMM_ENODE ? "; check that slotcommd runs there and the network is up"
                                     : "");
    error_keep(&peer->loss, code);
    if (!closing && !peer->is_self && (peer->was_up || code != SLOTCOMM_ENODE))
        log_warning("%s", error_sentence());
    unlink_as(peer, PEER_LOST);
    peer->record->is_lost = true;
    HASH_DEL(peers, peer);
}

void peer_break(struct peer *peer, int code) {
    if (peer->state != PEER_UP)
        return;
    if (!peer->has_store && !peer->parting.said_parting) {
        peer_lose(peer, code);
        return;
    }
    log_info("the link to %s has ended: %s", address_format(&peer->address).text, error_sentence());
    unlink_as(peer, PEER_AWAY);
    peer->heard_at = now_ns();
    peer->just_broke = peer->resuming = peer->puts_by = true;
    resume_set_window(peer);
}

void peer_miss(struct peer *peer, int code) {
    if (peer->state == PEER_AWAY && code == SLOTCOMM_ENODE)
        handshake_abandon(peer);
    else
        peer_lose(peer, code);
}

int peer_error(const struct peer *peer) {
    return fail(peer->loss.code, "%s", peer->loss.sentence);
}

bool peer_posted(struct peer *peer, int outcome) {
    if (outcome < 0)
        peer_break(peer, SLOTCOMM_ENODE);
    /* With posts of its own pending, a refusal only means that the queue is full. */
    if (outcome != FABRIC_BUSY || peer->chunks_pending || peer->sends_pending)
        peer->refused_since = 0;
    else if (!peer->refused_since)
        peer->refused_since = now_ns();
    return outcome == 0;
}

void peer_wake(struct peer *peer) {
    if (peer->busy)
        return;
    peer->busy = true;
    peer->next_busy = busy_peers;
    busy_peers = peer;
}

/* `busy` stays set, so the peer never comes here again. */
static void tell_loss(struct peer *peer) {
    groups_lose_peer(peer);
    rendezvous_lose_peer(peer);
    proxies_lose_peer(peer);
    exports_lose_peer(peer);
    flights_lose_peer(peer);
    inquiries_fail(peer);
    store_remove(peer->record);
    peer_unref(peer);
}

static bool serve(struct peer *peer) {
    bool worked = exports_poll(peer);
    worked |= flights_move(peer);
    if (unlikely(peer->parting.heard_pause))
        resume_poll(peer);
    worked |= stream_flush(peer);
    if (peer->applied != peer->acknowledged && !uv_is_active((uv_handle_t *)&acknowledgement_timer))
        uv_timer_start(&acknowledgement_timer, on_acknowledgements_due, LAZY_ACKNOWLEDGEMENT_MS, 0);
    if (peer->moving || peer->registering || buffer_size(&peer->out))
        peer_wake(peer);
    return worked;
}

bool peers_turn(void) {
    bool worked = false;
    struct peer *peer = busy_peers;
    busy_peers = NULL;
    for (struct peer *next; peer; peer = next) {
        next = peer->next_busy;
        if (peer->state == PEER_LOST) {
            tell_loss(peer);
            worked = true;
            continue;
        }
        peer->busy = false;
        if (peer->state == PEER_UP)
            worked |= serve(peer);
        if (unlikely(peer->just_broke)) {
            resume_clear_away(peer);
            worked = true;
        }
        worked |= peer->state == PEER_LOST;
    }
    return worked;
}
