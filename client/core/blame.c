#include "client/core/blame.h"

#include <stdio.h>

struct name {
    char text[sizeof "rank 4294967295 (process 4294967295 at )" + sizeof(struct address_text)];
};

static struct name name_of(const struct identity *who, int64_t rank) {
    struct name name;
    bool placed = address_is_set(&who->node);
    char process[sizeof name.text - sizeof "rank 4294967295 ()"];
    (void)snprintf(process, sizeof process, "process %u%s%.53s", who->pid, placed ? " at " : "",
                   placed ? address_format(&who->node).text : "");
    if (rank < 0)
        (void)snprintf(name.text, sizeof name.text, "%s", process);
    else
        (void)snprintf(name.text, sizeof name.text, "rank %u (%s)", (uint32_t)rank, process);
    return name;
}

/* A daemon that is ending takes everything with it, and is then the real cause. */
static int blame_daemon_first(slotcomm_session *session) {
    session_probe(session);
    return session_check(session);
}

static int blame(const struct identity *who, int64_t rank, enum fate fate) {
    if (fate == FATE_RELEASED)
        return fail(SLOTCOMM_ELEFT,
                    "%s has left the group; every rank must make the same calls before it leaves",
                    name_of(who, rank).text);
    if (fate == FATE_UNKNOWN)
        return fail(SLOTCOMM_EUNKNOWN,
                    "a daemon crashed while messages to or from %s were under way, and some may be "
                    "lost; leave the group and join it again",
                    name_of(who, rank).text);
    if (fate == FATE_DIED)
        return fail(SLOTCOMM_EDEAD,
                    "%s has died, or ended without slotcomm_close; go on without it, or start the "
                    "job again",
                    name_of(who, rank).text);
    return fail(SLOTCOMM_ENODE,
                "the daemon at %s is dead or cut off%s%s; check that slotcommd runs there and the "
                "network is up",
                address_format(&who->node).text, who->session ? ", and with it " : "",
                who->session ? name_of(who, rank).text : "");
}

int blame_rank(slotcomm_session *session, const struct roster *roster, uint32_t rank) {
    const struct member *member = &roster->members[rank];
    return blame_daemon_first(session) ?: blame(&member->who, rank, atomic_load(&member->fate));
}

int blame_process(slotcomm_session *session, const struct identity *who, enum fate fate) {
    int code = blame_daemon_first(session);
    if (code)
        return code;
    int64_t found = -1;
    pthread_mutex_lock(&session->lock);
    for (const struct party *party = session->parties; party && found < 0; party = party->next)
        for (size_t rank = 0; rank < party->size && found < 0; rank++)
            if (party->roster->members[rank].who.session == who->session)
                found = (int64_t)rank;
    pthread_mutex_unlock(&session->lock);
    return blame(who, found, fate);
}

int blame_slot(const slotcomm_slot *slot, enum fate fate) {
    if (fate == FATE_DIED || fate == FATE_NODE_LOST)
        return blame_process(slot->session, &slot->owner, fate);
    if (fate == FATE_UNKNOWN)
        return fail(SLOTCOMM_EUNKNOWN,
                    "a daemon crashed or a link broke during the operation, so its outcome is "
                    "unknown: it took effect once, in part or not at all; the handle still works, "
                    "so read the target before you repeat it");
    if (fate == FATE_UNREGISTERED)
        return fail(SLOTCOMM_ELIMIT,
                    "the daemon cannot register the slot with the fabric; see its "
                    "log, and raise its memory-lock limit (ulimit -l, LimitMEMLOCK)");
    if (fate == FATE_RELEASED || fate == FATE_REVOKED)
        return fail(SLOTCOMM_ESTALE,
                    "the handle is stale: %s; release it, and get a new token from the owner",
                    fate == FATE_RELEASED ? "its owner has released the slot"
                                          : "its token was revoked, or its key destroyed");
    return blame_daemon_first(slot->session)
               ?: fail(SLOTCOMM_EINVAL,
                       "the handle is not valid; was it released, or its memory overwritten?");
}
