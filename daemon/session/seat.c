#include "daemon/session/seat.h"

#include "daemon/log.h"
#include "daemon/peer/group.h"
#include "daemon/session/handle.h"
#include <utlist.h>

struct seat {
    struct membership membership;
    struct session *session;
    uint64_t request;
    struct charge charge;
    struct seat *prev, *next;
};

static void end(struct seat *seat, enum fate fate) {
    membership_end(&seat->membership, fate);
    DL_DELETE(seat->session->seats, seat);
    charge_return(&seat->charge);
    free(seat);
}

static void on_joined(struct membership *membership, int code, const struct peer *unreached) {
    struct seat *seat = CONTAINER_OF(membership, struct seat, membership);
    struct message reply = {0};
    if (unreached && code == SLOTCOMM_ENODE)
        reply = (struct message){.flag = true, .address = unreached->real_address};
    session_reply(seat->session, seat->request, code, &reply,
                  code ? -1 : membership_roster_fd(membership));
    if (code)
        end(seat, FATE_RELEASED);
}

static void on_roster_changed(struct membership *membership) {
    session_note_ending(CONTAINER_OF(membership, struct seat, membership)->session);
}

int seat_join(struct session *session, const struct message *request) {
    struct grant *inbox;
    int code = handle_own_grant(session, &request->token, &inbox);
    if (code)
        return code;
    struct seat *seat = NEW(struct seat);
    *seat = (struct seat){.membership = {.session = session->record,
                                         .inbox = inbox->slot,
                                         .joined = on_joined,
                                         .roster_changed = on_roster_changed},
                          .session = session,
                          .request = request->id};
    code = charge_take(&seat->charge, session->record->uid, RESOURCE_REFERENCES, 1);
    code = code ?: membership_join(&seat->membership, request);
    if (code) {
        charge_return(&seat->charge);
        free(seat);
        return code;
    }
    DL_APPEND(session->seats, seat);
    return 0;
}

int seat_leave(struct session *session, const struct message *request) {
    struct seat *seat = session->seats;
    while (seat && seat->membership.record->handle != request->handle)
        seat = seat->next;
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
