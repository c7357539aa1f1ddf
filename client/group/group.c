#include "client/group/group.h"

#include "client/core/wait.h"
#include "client/group/explain.h"
#include "client/group/launcher.h"
#include "client/group/link.h"
#include "client/group/loan.h"
#include "client/group/standoff.h"
#include "client/group/table.h"
#include <stdlib.h>
#include <sys/mman.h>
#include <utlist.h>

/* The rendezvous keeps the deadline, because it knows who is missing. This covers its silence. */
#define DEADLINE_MARGIN (5 * SECOND)
#define FIRST_PAUSE (2 * MILLISECOND)
#define LONGEST_PAUSE (250 * MILLISECOND)

static int never(struct wait *wait) {
    (void)wait;
    return 0;
}

static int pause_until(slotcomm_session *session, uint64_t time) {
    int code =
        wait_until(&(struct wait){session, never, .what = "the rendezvous", .deadline = time});
    return code == SLOTCOMM_ETIMEDOUT ? 0 : code;
}

struct joining {
    slotcomm_session *session;
    const struct parentage *parentage;
    uint64_t handle;
    bool withdrawn;
};

/* The rendezvous decides whether the group has formed first, so all ranks hear the same. */
static void withdraw_if_outdated(void *context) {
    struct joining *joining = context;
    if (joining->withdrawn || !joining->parentage ||
        !joining->parentage->is_outdated(joining->parentage))
        return;
    joining->withdrawn = true;
    call_and_forget(
        joining->session,
        &(struct message){.type = MESSAGE_LEAVE, .handle = joining->handle, .flag = true});
}

/* Each attempt has its own, since a group whose roster was lost may write to the last one's. */
static int renew_inbox(slotcomm_group *group, struct message *request) {
    links_close(group);
    group->links = NULL;
    group->inbox = NULL;
    int code = links_open(group, board_size(group) + STANDOFF_SIZE);
    if (code)
        return code;
    request->handle = group->inbox->number;
    return slot_promote(group->inbox, SLOTCOMM_READ_WRITE, WAIT_LIMITED, &request->token);
}

static int meet(slotcomm_group *group, const struct invitation *invitation,
                const struct parentage *parentage, struct reply *reply) {
    slotcomm_session *session = group->session;
    struct message request = {.type = MESSAGE_JOIN,
                              .text = bytes_of(invitation->name),
                              .rank = (uint64_t)group->rank,
                              .size = (uint64_t)group->size,
                              .address = invitation->rendezvous};
    for (uint64_t pause = FIRST_PAUSE;; pause = MIN(2 * pause, LONGEST_PAUSE)) {
        int code = renew_inbox(group, &request);
        if (code)
            return code;
        struct joining joining = {session, parentage, request.handle, false};
        uint64_t now = now_ns();
        request.timeout = (invitation->deadline - MIN(now, invitation->deadline)) / MILLISECOND + 1;
        code = call_watching(session, &request, reply, invitation->deadline + DEADLINE_MARGIN,
                             withdraw_if_outdated, &joining);
        if (!code || !reply->message.flag || joining.withdrawn)
            return code;
        if (now_ns() >= invitation->deadline)
            return fail(SLOTCOMM_ETIMEDOUT, "time ran out before the group \"%s\" met: %s",
                        invitation->name, error_sentence());
        if (address_is_set(&reply->message.address))
            request.address = reply->message.address;
        else if ((code = pause_until(session, MIN(now_ns() + pause, invitation->deadline))))
            return code;
    }
}

static void destroy(slotcomm_group *group) {
    if (group->inbox)
        (void)call(group->session,
                   &(struct message){.type = MESSAGE_LEAVE, .handle = group->inbox->number}, NULL,
                   WAIT_LIMITED);
    table_free(group);
    buffer_free(&group->plan);
    buffer_free(&group->spans);
    buffer_free(&group->sparse_targets);
    free(group->sparse_senders);
    (void)slotcomm_release(group->scratch);
    rounds_free(group);
    loans_free(group);
    links_close(group);
    if (group->party.roster)
        munmap((void *)group->party.roster, roster_size(group->party.size));
    free(group->broken.sentence);
    free(group);
}

static void list_party(slotcomm_group *group, bool listed) {
    slotcomm_session *session = group->session;
    pthread_mutex_lock(&session->party_lock);
    pthread_mutex_lock(&session->lock);
    if (listed)
        DL_APPEND(session->parties, &group->party);
    else
        DL_DELETE(session->parties, &group->party);
    pthread_mutex_unlock(&session->lock);
    pthread_mutex_unlock(&session->party_lock);
}

static void leave_party(struct party *party) {
    (void)slotcomm_leave(CONTAINER_OF(party, slotcomm_group, party));
}

static int enter(slotcomm_group *group, const struct invitation *invitation,
                 const struct parentage *parentage) {
    struct reply reply;
    int code = meet(group, invitation, parentage, &reply);
    if (code)
        return code;
    void *roster = mmap(NULL, roster_size(group->party.size), PROT_READ, MAP_SHARED, reply.fd, 0);
    if (roster == MAP_FAILED)
        code = fail_system("map the group's roster");
    else
        group->party.roster = roster;
    reply_free(&reply);
    return code ?: rounds_open(group) ?: board_open(group);
}

int group_join(slotcomm_session *session, const struct invitation *invitation,
               const struct parentage *parentage, slotcomm_group **out) {
    slotcomm_group *group = malloc(sizeof *group);
    if (!group)
        return fail_no_memory();
    *group = (slotcomm_group){.party = {.serial = atomic_fetch_add(&session->last_serial, 1),
                                        .size = (size_t)invitation->size,
                                        .progress = steps_progress_unasked,
                                        .explain = group_explain_wait,
                                        .leave = leave_party},
                              .session = session,
                              .rank = invitation->rank,
                              .size = invitation->size,
                              .lock = PTHREAD_MUTEX_INITIALIZER};
    struct kept_error failure = {0};
    error_keep(&failure, enter(group, invitation, parentage));
    if (failure.code) {
        destroy(group);
        return error_take(&failure);
    }
    group->party.bell = &group->inbox->header->bell;
    list_party(group, true);
    *out = group;
    return 0;
}

int slotcomm_join(slotcomm_session *session, const slotcomm_join_options *options,
                  slotcomm_group **out) {
    struct invitation invitation;
    if (!out)
        return fail_null("out");
    *out = NULL;
    return session_check(session) ?: invitation_read(session, options, &invitation) ?: group_join(session, &invitation, NULL, out);
}

int slotcomm_leave(slotcomm_group *group) {
    if (!group || group->session->forked)
        return group ? group_check(group) : 0;
    struct kept_error failure = {0};
    error_keep(&failure, slotcomm_flush(group->session));
    steps_close(group);
    list_party(group, false);
    destroy(group);
    return error_take(&failure);
}

int slotcomm_rank(const slotcomm_group *group) {
    return group ? group->rank : group_check(group);
}

int slotcomm_size(const slotcomm_group *group) {
    return group ? group->size : group_check(group);
}
