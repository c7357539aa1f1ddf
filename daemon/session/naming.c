#include "daemon/session/naming.h"

#include "daemon/memory/name.h"
#include "daemon/peer/inquiry.h"
#include "daemon/peer/reach.h"
#include "daemon/session/handle.h"
#include "daemon/session/promise.h"
#include <limits.h>

int naming_publish(struct session *session, const struct message *request) {
    const struct handle *handle = handle_find(session, request->handle);
    if (!handle || !handle->owns)
        return fail(SLOTCOMM_EINVAL,
                    "only the handle from slotcomm_alloc or slotcomm_adopt can publish a slot");
    struct countdown *stopped = promise_when_stopped(session, request);
    return promise_settle(stopped, name_publish(handle->slot, request, stopped));
}

int naming_remove(struct session *session, const struct message *request) {
    struct countdown *stopped = promise_when_stopped(session, request);
    return promise_settle(stopped, name_remove(session->record->uid, request, stopped));
}

/* Those that the client had when it connected. They last until the next call. */
static int unix_groups_of(const struct session *session, struct bytes *out) {
    static gid_t gids[1 + NGROUPS_MAX];
    struct ucred client;
    socklen_t size = sizeof gids - sizeof *gids;
    int fd = watch_fd(session->socket);
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &client, &(socklen_t){sizeof client}) ||
        getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, gids + 1, &size))
        return fail_system("learn the client's Unix groups");
    gids[0] = client.gid;
    *out = (struct bytes){gids, sizeof *gids + size};
    return 0;
}

int naming_look_up(struct session *session, const struct message *request) {
    struct message inquiry = {.user = session->record->uid,
                              .text = request->text,
                              .access = request->access,
                              .kind = request->kind,
                              .key = request->key,
                              .flag = request->flag};
    const struct address *place = peer_meant_by(&request->address);
    struct charge charge;
    int code = request->text.size > MAX_NAME ? name_check(request->text) : 0;
    code = code ?: unix_groups_of(session, &inquiry.data);
    code = code ?: reach_address(place, session->record->uid);
    code = code ?: charge_take(&charge, session->record->uid, RESOURCE_REFERENCES, 1);
    if (!code)
        inquiry_send(peer_at(place), inquiry, promise_keep,
                     promise_make(session, request->id, SLOTCOMM_ESTALE, charge));
    return code;
}
