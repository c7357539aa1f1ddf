#include "daemon/session/request.h"

#include "daemon/session/handle.h"
#include "daemon/session/inspect.h"
#include "daemon/session/lane.h"
#include "daemon/session/naming.h"
#include "daemon/session/petitioner.h"
#include "daemon/session/seat.h"

static int goodbye(struct session *session, const struct message *request) {
    lanes_end(session);
    seats_end(session, FATE_RELEASED);
    handles_release_all(session, request);
    return 0;
}

/* Each answers its request, at once or later, unless it gives an error. */
static int (*const HANDLERS[])(struct session *, const struct message *) = {
    [MESSAGE_HELLO] = session_greet,
    [MESSAGE_GOODBYE] = goodbye,
    [MESSAGE_ALLOC] = handle_alloc,
    [MESSAGE_ADOPT] = handle_adopt,
    [MESSAGE_PROMOTE] = handle_promote,
    [MESSAGE_REVOKE] = handle_revoke,
    [MESSAGE_IMPORT] = handle_import,
    [MESSAGE_RELEASE] = handle_release,
    [MESSAGE_LANE] = lane_open,
    [MESSAGE_KICK] = lane_kick,
    [MESSAGE_JOIN] = seat_join,
    [MESSAGE_LEAVE] = seat_leave,
    [MESSAGE_INSPECT] = inspect_topic,
    [MESSAGE_PETITION] = petitioner_ask,
    [MESSAGE_RUNG] = petitioner_rang,
    [MESSAGE_FORGET] = petitioner_forget,
    [MESSAGE_EVENTS] = session_open_events,
    [MESSAGE_PUBLISH] = naming_publish,
    [MESSAGE_LOOK_UP] = naming_look_up,
    [MESSAGE_REMOVE] = naming_remove,
    [MESSAGE_END] = session_end_another,
};

/* A request that the last run had begun can trip over its own effect, and must not be blamed for
 * that. A petition could take effect twice, and its client knows what to do. */
static int serve(struct session *session, const struct message *request) {
    bool repeated = session->record->serving;
    session->record->serving = true;
    int code = repeated && request->type == MESSAGE_PETITION
                   ? SLOTCOMM_EUNKNOWN
                   : HANDLERS[request->type](session, request);
    return code && repeated
               ? fail(SLOTCOMM_EUNKNOWN, "the daemon crashed during the call, which "
                                         "may have taken effect; check before you repeat it")
               : code;
}

static bool may_wait_for_room(const struct session *session, const struct message *request) {
    return (request->type == MESSAGE_ALLOC || request->type == MESSAGE_ADOPT) &&
           !session->has_waited_for_room && sweeper_is_busy(session->record->uid);
}

bool request_handle(struct session *session, const struct message *request) {
    bool known = request->type < COUNT_OF(HANDLERS) && HANDLERS[request->type];
    bool in_order = request->type == MESSAGE_HELLO ? !session->page || session->may_repeat
                                                   : session->page != NULL;
    session->may_repeat = false;
    if (!in_order || (!known && !request->id)) {
        error_set("its request is out of order, or of no known kind");
        session_expel(session);
        return true;
    }
    bool may_wait = may_wait_for_room(session, request);
    charges_hush_refusals(may_wait);
    int code =
        known ? serve(session, request)
              : fail(SLOTCOMM_EPROTOCOL, "the daemon is too old for this call; upgrade slotcommd");
    charges_hush_refusals(false);
    session->has_waited_for_room = may_wait && (code == SLOTCOMM_ENOMEM || code == SLOTCOMM_ELIMIT);
    if (code && !session->has_waited_for_room)
        session_reply(session, request->id, code, NULL, -1);
    return !session->has_waited_for_room;
}
