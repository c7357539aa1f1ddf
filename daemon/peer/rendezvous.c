#include "daemon/peer/rendezvous.h"

#include "daemon/peer/stream.h"
#include "daemon/store.h"
#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <utlist.h>
#include <uv.h>

struct joiner {
    struct joiner *next;
    struct peer *peer;
    uint32_t rank;
    struct identity who;
    struct token inbox;
};

struct meeting_name {
    uint64_t user;
    char text[MAX_NAME + 1];
};

struct meeting {
    uv_timer_t timer; /* the earliest of the joiners' deadlines */
    struct meeting_name name;
    uint32_t size, joined;
    struct joiner *joiners;
    UT_hash_handle hh;
    uint8_t present[]; /* a bit for each rank */
};

static struct meeting *meetings;

static void on_timer_closed(uv_handle_t *timer) {
    free(timer);
}

static void end(struct meeting *meeting) {
    struct joiner *joiner, *next;
    LL_FOREACH_SAFE (meeting->joiners, joiner, next) {
        peer_unref(joiner->peer);
        free(joiner);
    }
    HASH_DEL(meetings, meeting);
    uv_close((uv_handle_t *)&meeting->timer, on_timer_closed);
}

static void call_off(struct meeting *meeting, int code) {
    error_set("the group \"%s\" did not form: %s", meeting->name.text, error_sentence());
    for (struct joiner *joiner = meeting->joiners; joiner; joiner = joiner->next) {
        struct message refusal = {.type = PEER_JOIN_FAILED, .token = joiner->inbox};
        message_set_error(&refusal, code);
        stream_tell(joiner->peer, &refusal);
    }
    end(meeting);
}

static void on_deadline(uv_timer_t *timer) {
    enum { MOST_NAMED = 16 };
    struct meeting *meeting = (struct meeting *)timer;
    char missing[MOST_NAMED * sizeof ", rank 65535" + sizeof " and 65535 more"], *end = missing;
    uint32_t named = 0, absent = meeting->size - meeting->joined;
    for (uint32_t rank = 0; rank < meeting->size && named < MOST_NAMED; rank++)
        if (isclr(meeting->present, rank))
            end += sprintf(end, "%srank %" PRIu16, named++ ? ", " : "", (uint16_t)rank);
    if (absent > named)
        (void)sprintf(end, " and %" PRIu16 " more", (uint16_t)(absent - named));
    call_off(meeting, fail(SLOTCOMM_ETIMEDOUT,
                           "time ran out while waiting for %s; check that every rank was started, "
                           "with the same name and rendezvous",
                           missing));
}

static void form(struct meeting *meeting) {
    struct member *members = must(calloc(meeting->size, sizeof *members));
    struct message roster = {.type = PEER_ROSTER,
                             .data = {members, meeting->size * sizeof *members}};
    randombytes_buf(&roster.key, sizeof roster.key);
    for (struct joiner *joiner = meeting->joiners; joiner; joiner = joiner->next) {
        members[joiner->rank].who = joiner->who;
        members[joiner->rank].inbox = joiner->inbox;
    }
    uint64_t mark = store_new_id();
    for (struct joiner *joiner = meeting->joiners; joiner; joiner = joiner->next) {
        if (joiner->peer->mark != mark)
            stream_tell(joiner->peer, &roster);
        joiner->peer->mark = mark;
    }
    free(members);
    end(meeting);
}

static struct meeting *find(const struct message *message, struct meeting_name *name) {
    struct meeting *meeting;
    *name = (struct meeting_name){.user = message->user};
    (void)snprintf(name->text, sizeof name->text, "%.*s", BYTES_AS_TEXT(message->text));
    HASH_FIND(hh, meetings, name, sizeof *name, meeting);
    return meeting;
}

static struct meeting *begin(const struct meeting_name *name, uint32_t size) {
    struct meeting *meeting = must(calloc(1, sizeof *meeting + size / NBBY + 1));
    meeting->name = *name;
    meeting->size = size;
    uv_timer_init(uv_default_loop(), &meeting->timer);
    HASH_ADD(hh, meetings, name, sizeof *name, meeting);
    return meeting;
}

void rendezvous_join(struct peer *peer, const struct message *message) {
    if (message->size > MAX_RANKS || message->rank >= message->size) {
        peer_misbehaved(peer, "an impossible rank");
        return;
    }
    struct meeting_name name;
    uint32_t rank = (uint32_t)message->rank, size = (uint32_t)message->size;
    struct meeting *meeting = find(message, &name) ?: begin(&name, size);
    struct joiner *joiner = NEW(struct joiner);
    *joiner = (struct joiner){meeting->joiners, peer_ref(peer), rank, message->who, message->token};
    meeting->joiners = joiner;
    if (size != meeting->size) {
        call_off(meeting, fail(SLOTCOMM_EMISMATCH,
                               "rank %u gave its size as %u and rank %u as %u; give every rank the "
                               "same size, and each job its own name",
                               joiner->next->rank, meeting->size, rank, size));
    } else if (isset(meeting->present, rank)) {
        call_off(meeting, fail(SLOTCOMM_EDUPRANK,
                               "rank %u was claimed twice; give each joiner its own rank, and each "
                               "job its own name",
                               rank));
    } else if (++meeting->joined == size) {
        form(meeting);
    } else {
        setbit(meeting->present, rank);
        if (meeting->joined == 1 || message->timeout < uv_timer_get_due_in(&meeting->timer))
            uv_timer_start(&meeting->timer, on_deadline, message->timeout, 0);
    }
}

void rendezvous_withdraw(struct peer *peer, const struct message *message) {
    struct meeting_name name;
    struct meeting *meeting = find(message, &name);
    struct joiner *joiner = meeting ? meeting->joiners : NULL;
    while (joiner && (joiner->peer != peer ||
                      memcmp(&joiner->inbox, &message->token, sizeof joiner->inbox) != 0))
        joiner = joiner->next;
    bool died = message->kind == FATE_DIED;
    if (joiner)
        call_off(meeting, fail(died ? SLOTCOMM_EDEAD : SLOTCOMM_ELEFT,
                               "rank %u %s while it waited; start all ranks again", joiner->rank,
                               died ? "died" : "gave up"));
}

void rendezvous_lose_peer(struct peer *peer) {
    struct meeting *meeting, *next;
    HASH_ITER (hh, meetings, meeting, next) {
        struct joiner *joiner;
        LL_SEARCH_SCALAR(meeting->joiners, joiner, peer, peer);
        if (joiner)
            call_off(meeting, fail(SLOTCOMM_ENODE, "rank %u is gone: %s", joiner->rank,
                                   peer->loss.sentence));
    }
}

void rendezvous_excuse_peer(struct peer *peer) {
    struct meeting *meeting, *next;
    HASH_ITER (hh, meetings, meeting, next) {
        for (struct joiner **place = &meeting->joiners, *joiner; (joiner = *place);) {
            if (joiner->peer != peer) {
                place = &joiner->next;
                continue;
            }
            *place = joiner->next;
            clrbit(meeting->present, joiner->rank);
            meeting->joined--;
            peer_unref(peer);
            free(joiner);
        }
        if (!meeting->joiners)
            end(meeting);
    }
}
