#include "client/group/schedule.h"

#include "client/group/board.h"
#include <stdlib.h>

enum { MAX_FLAT_RANKS = BOARD_RANKS };

static int compare_nodes(const void *left, const void *right, void *context) {
    int a = *(const int *)left, b = *(const int *)right;
    return memcmp(&member_of(context, a)->who.node, &member_of(context, b)->who.node,
                  sizeof(struct address))
               ?: a - b;
}

static void find_nodes(const slotcomm_group *group, struct schedule *schedule) {
    int *sorted = schedule->by_node, *node_of = schedule->node_of, *start = schedule->node_start;
    for (int rank = 0; rank < group->size; rank++)
        sorted[rank] = rank;
    qsort_r(sorted, (size_t)group->size, sizeof *sorted, compare_nodes, (void *)group);
    /* First each rank's leader, then in rank order the leader's number. */
    for (int i = 0; i < group->size; i++)
        node_of[sorted[i]] = i && group_shares_node(group, sorted[i], sorted[i - 1])
                                 ? node_of[sorted[i - 1]]
                                 : sorted[i];
    for (int rank = 0; rank < group->size; rank++) {
        node_of[rank] = node_of[rank] == rank ? schedule->node_count++ : node_of[node_of[rank]];
        start[node_of[rank]]++;
    }
    for (int node = 0; node < schedule->node_count; node++)
        start[node + 1] += start[node];
    for (int rank = group->size; rank-- > 0;)
        sorted[--start[node_of[rank]]] = rank;
    schedule->node = node_of[group->rank];
    schedule->locals = sorted + start[schedule->node];
    schedule->local_count = start[schedule->node + 1] - start[schedule->node];
    while (schedule->locals[schedule->local] != group->rank)
        schedule->local++;
}

static void add(struct schedule *schedule, struct stage stage) {
    if (stage.give_count || stage.take_count)
        schedule->stages[schedule->stage_count++] = stage;
    schedule->most_steps = MAX(schedule->most_steps, stage.give_count + stage.take_count);
}

static const int *leader_of(const struct schedule *schedule, int node) {
    return &schedule->by_node[schedule->node_start[node]];
}

/* Nodes beyond the largest power of two fold into a partner, and hear the result from it. */
static void plan_between_nodes(struct schedule *schedule) {
    int core = 1, node = schedule->node;
    while (2 * core <= schedule->node_count)
        core *= 2;
    const int *partner =
        (node ^ core) < schedule->node_count ? leader_of(schedule, node ^ core) : NULL;
    if (node >= core) {
        add(schedule, (struct stage){partner, partner, 1, 1, true});
        return;
    }
    add(schedule, (struct stage){.take_from = partner, .take_count = partner != NULL});
    for (int bit = 1; bit < core; bit *= 2)
        add(schedule, (struct stage){leader_of(schedule, node ^ bit),
                                     leader_of(schedule, node ^ bit), 1, 1, false});
    add(schedule, (struct stage){.give_to = partner, .give_count = partner != NULL});
}

struct schedule *schedule_create(const slotcomm_group *group) {
    size_t size = (size_t)group->size;
    struct schedule *schedule =
        calloc(1, sizeof *schedule + (3 * size + 1 + MAX_FLAT_RANKS) * sizeof(int));
    if (!schedule)
        return NULL;
    schedule->node_of = (int *)(schedule + 1);
    schedule->by_node = schedule->node_of + size;
    schedule->node_start = schedule->by_node + size;
    find_nodes(group, schedule);
    schedule->flat = group->size <= MAX_FLAT_RANKS;
    if (schedule->flat) {
        int *others = schedule->node_start + size + 1;
        for (int i = 0; i < group->size - 1; i++)
            others[i] = i + (i >= group->rank);
        add(schedule, (struct stage){others, others, group->size - 1, group->size - 1, false});
    } else if (schedule->local) {
        add(schedule, (struct stage){schedule->locals, schedule->locals, 1, 1, true});
    } else {
        add(schedule, (struct stage){.take_from = schedule->locals + 1,
                                     .take_count = schedule->local_count - 1});
        plan_between_nodes(schedule);
        add(schedule, (struct stage){.give_to = schedule->locals + 1,
                                     .give_count = schedule->local_count - 1});
    }
    return schedule;
}
