/* Another daemon, for as long as one link to it lasts or is resumed. All that passes between the
 * two is one ordered stream of records each way, beside RMA or cargo for bulk data. The daemon is
 * also its own peer: that is how one user reaches another's slots, and how ranks of one node meet.
 */
#pragma once

#include "daemon/config.h"
#include "daemon/peer/cargo.h"
#include "daemon/watch.h"
#include "proto/error.h"
#include "proto/frame.h"
#include <uthash.h>

/* A peer that is silent, or cannot be reached, for this long is lost. */
#define PEER_TIMEOUT (config.peer_timeout_ms * MILLISECOND)

enum peer_state { PEER_DIALLING, PEER_UP, PEER_AWAY, PEER_LOST };

struct peer_record {
    struct address address;
    bool is_lost;
    uint64_t bond; /* which the other side knows too, if it still has what the two shared; or 0 */
    uint64_t link; /* by which clients tell this peer from earlier ones at its address */
};

struct peer {
    struct peer_record *record; /* until its loss has been told */
    struct address address;
    enum peer_state state;
    bool is_self;
    bool was_up;
    size_t references;
    uint64_t incarnation;
    uint64_t heard_at;
    struct kept_error loss;
    struct address real_address; /* set if it was lost because `address` is only an alias */
    struct greeting *dialling;

    /* The stream */
    struct watch *link;
    struct buffer in, out;
    uint64_t applied, acknowledged; /* its ops, by count */
    size_t unacknowledged_bytes;
    bool acknowledge_now;
    struct hold hold;
    uint64_t blocked_since, congested_until; /* in nanoseconds, and in the loop's time */

    /* The stream's way over the fabric */
    bool streams_on_fabric;
    bool confirmed; /* it has finished its handshake too */
    bool beats_on_fabric;
    uint64_t heard_on_fabric_at;
    struct secret cookie;
    uint64_t fabric_address;
    uint64_t bytes_sent, bytes_received;
    unsigned sends_pending;
    uint64_t refused_since; /* when the fabric began to refuse posts, or 0 */

    /* Our ops */
    uint64_t issued, flushed;   /* by count */
    size_t window, window_used; /* a window of 0 holds its lanes */
    unsigned chunks_pending;
    struct flight *unacknowledged, *unanswered, *moving;

    struct proxy *proxies, *proxies_by_token;
    uint32_t last_proxy;
    struct export *exports, *latest_export, *registering;
    struct inquiry *inquiries;

    /* Restarts; see resume.h */
    bool has_store;
    bool just_broke; /* what depended on the link has yet to be ended */
    bool resuming;   /* until its PEER_RESUME */
    size_t renewals; /* proxies that await new keys */
    bool puts_by;
    struct buffer put_by; /* control messages for the next link */
    struct parting {
        bool said_pause, heard_pause, said_paused, heard_paused, said_parting;
    } parting;

    bool busy; /* it is in the list that peers_turn works through */
    struct peer *next_busy;
    uint64_t mark; /* for visiting each peer of a list once */
    UT_hash_handle hh, by_cookie;
};

/* Whether bulk data goes on the link, and not by RMA. */
static inline bool peer_carries_cargo(const struct peer *peer) {
    return !peer->is_self && !peer->streams_on_fabric && fabric_is_sockets();
}

static inline bool peer_uses_rma(const struct peer *peer) {
    return !peer->is_self && !peer_carries_cargo(peer);
}

void peers_open(void);
void peers_close(void);
size_t peers_count(void);
/* `hh.next` leads to the others. */
struct peer *peers_first(void);

/* Those of the last run come back as away, and are dialled once all else has been restored. */
void peers_restore(void);
void peers_resume(void);

/* This daemon's own address if a client gave none, or loopback where there is no network. */
const struct address *peer_meant_by(const struct address *given);

/* Gives the peer at an address, dialling it if need be. What is sent to it meanwhile is queued. */
struct peer *peer_at(const struct address *address);
struct peer *peer_find(const struct address *address);
struct peer *peer_with_cookie(const struct secret *cookie);

struct peer *peer_ref(struct peer *peer);
/* NULL is ignored. */
void peer_unref(struct peer *peer);

/* What a handshake has proved. */
struct credentials {
    struct address address;
    uint64_t incarnation;
    struct secret cookie;
    struct bytes fabric_name;
    uint64_t bond;
    bool has_store;
    bool streams_on_fabric;
    bool guards_fabric; /* with passes and beats, as all do from protocol 1.1 on */
    bool accepted;      /* the other side dialled */
};

/* Takes over the link, and the bytes that followed the handshake on it. */
void peer_establish(const struct credentials *credentials, struct watch *link, struct bytes early);

/* Gives the peer up, for the cause in the current error. Those who depend on it are told on the
 * loop's next turn, so any code may call this. */
void peer_lose(struct peer *peer, int code);
#define peer_misbehaved(peer, what) peer_lose(peer, fail(SLOTCOMM_EPROTOCOL, "it sent %s", what))

/* The same for a link that has failed, but a peer that may come back is only away. */
void peer_break(struct peer *peer, int code);
/* The same for a call that has failed. */
void peer_miss(struct peer *peer, int code);

/* Makes the cause of the loss the current error. */
int peer_error(const struct peer *peer);

/* Takes what a post to the peer gave, and says whether the fabric accepted it. */
bool peer_posted(struct peer *peer, int outcome);

/* Asks for attention on the loop's next turn. */
void peer_wake(struct peer *peer);

/* Sends what has gathered, and says whether anything was done. */
bool peers_turn(void);
