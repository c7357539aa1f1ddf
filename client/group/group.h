/* One rank of a group. All of its state is under `lock`, which is not held while waiting for other
 * ranks. */
#pragma once

#include "client/core/slot.h"

struct slotcomm_group {
    struct party party;
    slotcomm_session *session;
    int rank, size;
    pthread_mutex_t lock;

    /* link.c */
    slotcomm_slot *inbox;
    size_t ring_capacity;
    struct link **links; /* by rank; made when first needed */
    struct link *known_links;

    /* step.c */
    struct step *posted, *unexpected, *fetching;
    size_t posted_for_anyone;
    size_t steps_under_way; /* gives that are not done, and takes that are matched */
    size_t user_steps, background_steps;
    uint32_t endings_seen;
    struct kept_error broken;

    /* loan.c */
    struct borrowed *borrowed;
    size_t loans_in_use; /* while not 0, no borrowed slot is let go */

    /* round.c */
    struct schedule *schedule;
    struct round *rounds, *spare_rounds;

    /* table.c */
    struct entry *entries;
    struct buffer doomed;
    _Atomic bool has_doomed;
};

/* Gives 0 if calls on the group can be made in this process. */
static inline int group_check(const slotcomm_group *group) {
    if (unlikely(!group))
        return fail(SLOTCOMM_EINVAL, "the group is NULL; get one from slotcomm_join");
    return unlikely(group->session->forked) ? session_check(group->session) : 0;
}

static inline const struct member *member_of(const slotcomm_group *group, int rank) {
    return &group->party.roster->members[rank];
}

static inline bool group_shares_node(const slotcomm_group *group, int a, int b) {
    return address_equal(&member_of(group, a)->who.node, &member_of(group, b)->who.node);
}

struct invitation;
int group_join(slotcomm_session *session, const struct invitation *invitation,
               slotcomm_group **out);
