#include "daemon/session/seat.h"

#include "daemon/log.h"
#include "daemon/peer/reach.h"
#include "daemon/session/handle.h"
#include <utlist.h>

struct seat {
    struct membership membership;
    struct session *session;
    struct charge reference, mapping; /* the mapping is of its group's roster */
    struct seat *prev, *next;
};

static int take_charges(struct seat *seat) {
    uint32_t uid = seat->session->record->uid;
    return charge_take(&seat->reference, uid, RESOURCE_REFERENCES, 1)
               ?: charge_take(&seat->mapping, uid, RESOURCE_MAPPINGS, 1);
}

static void discard(struct seat *seat) {
    charge_return(&seat->reference);
    charge_return(&seat->mapping);
    free(seat);
}

static void end(struct seat *seat, enum fate fate) {
    membership_end(&seat->membership, fate);
    DL_DELETE(seat->session->seats, seat);
    discard(seat);
}

static void on_joined(struct membership *membership, int code, const struct peer *unreached) {
    struct seat *seat = CONTAINER_OF(membership, struct seat, membership);
    struct message reply = {0};
    if (unreached && code == SLOTCOMM_ENODE)
        reply = (struct message){.flag = true, .address = unreached->real_address};
    session_reply(seat->session, membership->record->request, code, &reply,
                  code ? -1 : membership_roster_fd(membership));
    membership->record->request = 0;
    if (code)
        end(seat, FATE_RELEASED);
}

static void on_roster_changed(struct membership *membership) {
    session_note_ending(CONTAINER_OF(membership, struct seat, membership)->session);
}

static struct seat *create(struct session *session, struct slot *inbox) {
    struct seat *seat = NEW(struct seat);
    *seat = (struct seat){.membership = {.session = session->record,
                                         .inbox = inbox,
                                         .joined = on_joined,
                                         .roster_changed = on_roster_changed},
                          .session = session};
    return seat;
}

static struct seat *find(const struct session *session, uint64_t number) {
    struct seat *seat = session->seats;
    while (seat && seat->membership.record->handle != number)
        seat = seat->next;
    return seat;
}

int seat_join(struct session *session, const struct message *request) {
    struct grant *inbox;
    int code = handle_own_grant(session, &request->token, &inbox);
    if (code)
        return code;
    struct seat *seat = create(session, inbox->slot);
    code =
        take_charges(seat) ?: reach_address(peer_meant_by(&request->address), session->record->uid);
    code = code ?: membership_join(&seat->membership, request);
    if (code) {
        discard(seat);
        return code;
    }
    DL_APPEND(session->seats, seat);
    return 0;
}

int seat_leave(struct session *session, const struct message *request) {
    struct seat *seat = find(session, request->handle);
    if (seat && request->flag)
        membership_withdraw(&seat->membership, FATE_RELEASED);
    else if (seat)
        end(seat, FATE_RELEASED);
    session_reply(session, request->id, 0, NULL, -1);
    return 0;
}

void seats_end(struct session *session, enum fate fate) {
    while (session->seats)
        end(session->seats, fate);
}

const struct membership *seat_numbered(const struct session *session, uint64_t number) {
    const struct seat *seat = find(session, number);
    return seat ? &seat->membership : NULL;
}

const struct membership *seat_next(const struct session *session,
                                   const struct membership *membership) {
    const struct seat *seat =
        membership ? CONTAINER_OF(membership, const struct seat, membership)->next : session->seats;
    return seat ? &seat->membership : NULL;
}

void seats_doubt(struct session *session, const struct peer *peer) {
    for (struct seat *seat = session->seats; seat; seat = seat->next)
        membership_doubt(&seat->membership, peer);
}

static void *revive(void *body) {
    struct membership_record *record = body;
    struct session *session = store_object(RECORD_SESSION, record->session);
    struct slot *inbox = store_object(RECORD_SLOT, record->inbox);
    if (!session || !session->page || !inbox)
        return NULL;
    struct seat *seat = create(session, inbox);
    if (!membership_restore(&seat->membership, record)) {
        free(seat);
        error_set("systemd did not keep one of its groups");
        session_expel(session);
        return NULL;
    }
    must(!take_charges(seat));
    DL_APPEND(session->seats, seat);
    if (record->group && record->request)
        on_joined(&seat->membership, 0, NULL);
    return &seat->membership;
}

void seats_restore(void) {
    groups_restore();
    store_revive(RECORD_MEMBERSHIP, revive);
    groups_finish_restoring();
}
