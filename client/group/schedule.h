/* Whom a rank gives to and takes from, stage by stage, so that every rank hears from all.
 *
 * A few ranks all talk to each other in one stage, by way of the board. Otherwise the ranks of
 * a node report to its leader, the leaders trade by recursive doubling, and each leader tells its
 * ranks. The shape depends on the layout alone, so ranks that disagree on a call still meet. */
#pragma once

#include "client/group/group.h"

struct stage {
    const int *give_to, *take_from; /* in ascending order */
    int give_count, take_count;
    bool replaces; /* what is taken already includes this rank's part */
};

/* The fold-in, 16 doublings and the stages within the node. */
enum { MAX_STAGES = 20 };

struct schedule {
    bool flat;
    int node_count, node; /* nodes are numbered by their lowest rank */
    int local_count, local;
    int *node_of;      /* by rank */
    int *by_node;      /* all ranks, node after node */
    int *node_start;   /* in `by_node`; one more than there are nodes */
    const int *locals; /* the ranks of this node */
    int stage_count, most_steps;
    struct stage stages[MAX_STAGES];
};

/* One block, for `free`; NULL if memory ran out. */
struct schedule *schedule_create(const slotcomm_group *group);

static inline int schedule_leader(const struct schedule *schedule, int node) {
    return schedule->by_node[schedule->node_start[node]];
}
