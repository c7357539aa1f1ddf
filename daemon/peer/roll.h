/* Which of a group's ranks are gone, and how its nodes come to agree on that.
 *
 * A rank's own node tells the others when it leaves or dies. A node that loses another, or may have
 * lost its letters, gives up all ranks there and tells every node that it still counts in. Those
 * give them up too, and are no longer heeded by whoever has given them up. So a failure is known to
 * all, and nodes that still count each other in end with the same survivors, as a shrink needs. */
#pragma once

#include "daemon/peer/group.h"

/* The daemon's own view of a member, since clients can write the roster. */
struct known_member {
    struct peer *node;
    enum fate fate;
    uint64_t progress;
};

struct group_record {
    uint64_t key, tag;
    uint32_t size;
};

struct group {
    struct group_record *record;
    uint64_t key;
    uint32_t size;
    int fd;
    struct roster *roster; /* NULL if it could not be made */
    struct membership *members;
    struct known_member *hindmost;
    bool has_death;
    uint64_t roll_call_at; /* or 0 once it has been made */
    UT_hash_handle hh;
    struct known_member known[];
};

/* Only notes it on this node. */
void roll_mark(struct group *group, uint32_t rank, enum fate fate, uint64_t progress);
/* For a rank of this node. */
void roll_announce(struct group *group, uint32_t rank, enum fate fate, uint64_t progress);
/* Gives up the ranks on another node, or if that is NULL on all others. */
void roll_part_from(struct group *group, const struct peer *node, enum fate fate);
bool roll_counts_in(const struct group *group, const struct peer *node);

/* Takes a PEER_GONE. */
void roll_hear(struct group *group, const struct peer *peer, const struct message *notice);

/* A notice from one node can overtake the roster from another, and is then kept for a while. */
void roll_keep_early(struct peer *peer, const struct message *notice);
void roll_hear_early(struct group *group);
void roll_forget_early(uint64_t age);

/* Repeats all notices, for a link that resumes. */
void roll_repeat(const struct group *group, struct peer *peer);
/* Whether a node that it counts in is between two links, and so may miss a notice. */
bool roll_is_owed(const struct group *group);

/* Asks another node, or if that is NULL all others, whether they have the group and count this one
 * in. Only a no is answered. */
void roll_call(const struct group *group, const struct peer *node);
