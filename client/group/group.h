/* One rank of a group. All of its state is under `lock`, which is not held while waiting for other
 * ranks. */
#pragma once

#include "client/core/slot.h"

enum { BOARD_CHANNELS = 8 };

struct span {
    uint8_t *data;
    size_t size;
};

struct slotcomm_group {
    struct party party;
    slotcomm_session *session;
    int rank, size;
    pthread_mutex_t lock;

    /* link.c */
    slotcomm_slot *inbox;
    size_t ring_capacity, annex_start;
    struct link **links; /* by rank; made when first needed */
    struct link *known_links;

    /* step.c */
    struct step *posted, *unexpected, *fetching, *spare_steps;
    size_t spare_step_bytes;
    size_t posted_for_anyone;
    size_t steps_under_way; /* gives that are not done, and takes that are matched */
    size_t answers_owed; /* a call stays until these are sent, since another rank waits for them */
    size_t user_steps, background_steps;
    uint32_t endings_seen;
    bool is_unasked; /* the lock is held by a wait for something else */
    struct kept_error broken;

    /* loan.c */
    struct borrowed *borrowed;

    struct dock {
        slotcomm_slot *slot;
        size_t used, steps;
    } dock;

    /* board.c */
    struct board *board;
    struct bell *board_bell;
    struct board_channel {
        uint64_t tag;
        uint32_t round;
        bool proposed, confirmed;
    } channels[BOARD_CHANNELS];

    /* round.c */
    struct schedule *schedule;
    struct round *rounds, *spare_rounds;

    /* standoff.c */
    struct standoff {
        uint64_t stance, due;
        bool has_told;
    } standoff;

    /* The collective that is under way; no lock is needed, since there is one at a time. */
    struct buffer plan, spans;
    slotcomm_slot *scratch;
    struct buffer sparse_targets; /* whom this rank sent to in the latest sparse exchange */
    uint8_t *sparse_senders;      /* by rank: whether it sent to this one */
    unsigned shrinks;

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

/* `role` says what the rank is to the call. */
static inline int group_check_rank(const slotcomm_group *group, const char *role, int rank) {
    if (likely(rank >= 0 && rank < group->size))
        return 0;
    return fail(SLOTCOMM_EINVAL,
                "the %s is out of range: there is no rank %d in a group of size %d; pass 0 to %d",
                role, rank, group->size, group->size - 1);
}

static inline const struct member *member_of(const slotcomm_group *group, int rank) {
    return &group->party.roster->members[rank];
}

static inline bool group_shares_node(const slotcomm_group *group, int a, int b) {
    return address_equal(&member_of(group, a)->who.node, &member_of(group, b)->who.node);
}

/* A group that is made from another stops waiting for its ranks when the other's roster changes. */
struct parentage {
    const slotcomm_group *parent;
    bool (*is_outdated)(const struct parentage *parentage);
    uint64_t view;
};

struct invitation;
/* `parentage` may be NULL. */
int group_join(slotcomm_session *session, const struct invitation *invitation,
               const struct parentage *parentage, slotcomm_group **out);
