/* Groups with members on this node. The daemon keeps each one's roster, and tells the group's other
 * nodes when a member here leaves or dies. */
#pragma once

#include "daemon/memory/slot.h"
#include "daemon/peer/peer.h"

struct membership {
    /* Set by the caller. */
    const struct session_record *session;
    struct slot *inbox;
    /* Called once, after membership_join has returned. `unreached` is set if the rendezvous never
     * answered, or has forgotten the join. With an error, the membership must be ended. */
    void (*joined)(struct membership *membership, int code, const struct peer *unreached);
    void (*roster_changed)(struct membership *membership);

    struct membership_record *record;
    char name[MAX_NAME + 1];
    struct peer *rendezvous; /* while it waits */
    struct group *group;     /* once it has joined */
    struct membership *prev, *next;
    UT_hash_handle hh;
};

/* `request` is a MESSAGE_JOIN. After an error, the membership need not be ended. */
int membership_join(struct membership *membership, const struct message *request);
/* Asks the rendezvous to call the meeting off. It may have formed already; `joined` tells which. */
void membership_withdraw(const struct membership *membership, enum fate fate);
void membership_end(struct membership *membership, enum fate fate);
int membership_roster_fd(const struct membership *membership);

struct census {
    uint32_t size, left, dead;
};

/* Of the group that it has joined. */
struct census membership_census(const struct membership *membership);

void group_form(struct peer *peer, const struct message *message);
void group_refuse(struct peer *peer, const struct message *message);
void group_hear_gone(struct peer *peer, const struct message *message);
void groups_lose_peer(struct peer *peer);
size_t groups_count(uint32_t viewer);
void groups_close(void);

/* These two are for one that has joined. The node of a rank that is out of range is NULL. */
const struct peer *membership_node_of(const struct membership *membership, uint32_t rank);
const struct membership *membership_first_fellow(const struct membership *membership);

/* Its letters to `peer`, or if that is NULL to anyone, may be lost. That fails its group. */
void membership_doubt(struct membership *membership, const struct peer *peer);

/* To restore: the groups, then each membership with its caller's fields set, then the rest. */
void groups_restore(void);
bool membership_restore(struct membership *membership, struct membership_record *record);
void groups_finish_restoring(void);

/* Ends the joins that a peer which is back has forgotten, and repeats the notices that it may have
 * missed. */
void groups_resume(struct peer *peer);
/* For each heartbeat. Makes sure, once, that each group has reached all of its nodes. */
void groups_call_roll(void);
void group_answer_roll_call(struct peer *peer, const struct message *message);
