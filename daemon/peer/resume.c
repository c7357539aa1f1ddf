#include "daemon/peer/resume.h"

#include "daemon/peer/export.h"
#include "daemon/peer/flight.h"
#include "daemon/peer/group.h"
#include "daemon/peer/guest.h"
#include "daemon/peer/inquiry.h"
#include "daemon/peer/rendezvous.h"

static bool stopping;

void resume_set_window(struct peer *peer) {
    bool held = stopping || peer->parting.heard_pause || peer->resuming || peer->renewals;
    peer->window = held ? 0 : PEER_WINDOW;
}

static void say(struct peer *peer, enum message_type type) {
    stream_tell(peer, &(struct message){.type = type});
}

static bool has_flights(const struct peer *peer) {
    return peer->moving || peer->unanswered || peer->unacknowledged;
}

static bool is_ready_to_part(struct peer *peer) {
    resume_set_window(peer);
    if (peer->state != PEER_UP)
        return !has_flights(peer) && !peer->just_broke;
    if (peer->is_self)
        return !has_flights(peer) && !peer->busy;
    if (peer->puts_by) /* it is stopping too, and about to part */
        return false;
    if (!peer->parting.said_pause)
        say(peer, PEER_PAUSE);
    peer->parting.said_pause = true;
    return peer->parting.heard_paused && !has_flights(peer);
}

/* One peer's message can call for one to another, so no link ends before all are quiet. */
bool resume_part_from_all(void) {
    bool ready = true, linked = false;
    stopping = true;
    for (struct peer *peer = peers_first(); peer; peer = peer->hh.next)
        ready &= is_ready_to_part(peer);
    for (struct peer *peer = peers_first(); ready && peer; peer = peer->hh.next) {
        if (peer->state != PEER_UP || peer->is_self)
            continue;
        if (!peer->parting.said_parting)
            say(peer, PEER_PARTING);
        peer->parting.said_parting = linked = true;
    }
    return ready && !linked;
}

void resume_hear_pause(struct peer *peer, const struct message *message) {
    (void)message;
    peer->parting.heard_pause = true;
    resume_set_window(peer);
    peer_wake(peer);
}

void resume_poll(struct peer *peer) {
    if (peer->parting.said_paused)
        return;
    if (has_flights(peer)) {
        peer_wake(peer);
        return;
    }
    say(peer, PEER_PAUSED);
    peer->parting.said_paused = true;
    peer->puts_by = !stopping; /* what is put by would end with this run */
}

void resume_hear_paused(struct peer *peer, const struct message *message) {
    (void)message;
    peer->parting.heard_paused = true;
}

void resume_hear_parting(struct peer *peer, const struct message *message) {
    (void)message;
    peer_break(peer, fail(SLOTCOMM_ENODE, "it has stopped"));
}

void resume_clear_away(struct peer *peer) {
    peer->just_broke = false;
    rendezvous_excuse_peer(peer);
    exports_interrupt(peer);
    flights_lose_peer(peer);
    buffer_clear(&peer->in);
    buffer_clear(&peer->out);
    peer->applied = peer->acknowledged = peer->issued = peer->flushed = 0;
    peer->bytes_sent = peer->bytes_received = peer->refused_since = 0;
    peer->parting = (struct parting){0};
}

void resume_begin(struct peer *peer) {
    peer->puts_by = false;
    buffer_swap(&peer->out, &peer->put_by);
    buffer_free(&peer->put_by);
    say(peer, PEER_RESUME);
    proxies_renew(peer);
    inquiries_fail(peer);
}

void resume_hear(struct peer *peer, const struct message *message) {
    (void)message;
    if (!peer->resuming)
        return;
    peer->resuming = false;
    resume_set_window(peer);
    exports_close(peer);
    groups_resume(peer);
    guests_resume(peer);
    claimants_nudge(); /* for the nudges and vigils that were lost */
}
