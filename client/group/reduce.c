/* Reductions. A small one is folded inside the first round. A large one is cut into slices: each
 * rank of a node folds one slice of the node's inputs, and then the nodes'
 * leaders do the same with the nodes' sums. The order of folding depends on the layout alone. */
#include "client/group/collective.h"
#include "proto/copy.h"
#include "proto/element.h"

#define SMALL_WITHIN_NODE (4 * KIB)
/* A flat round sends each rank's input to the other nodes, and not the node's sum. */
#define SMALL_UNCOMBINED (2 * KIB)
#define SMALL_ACROSS_NODES (32 * KIB)
/* With smaller slices, one message to every node costs more than doubling. */
#define SMALLEST_SLICE (4 * KIB)
/* Two nodes that swap whole vectors send no more than in slices, and meet once less. Up to here
 * that outweighs folding twice as much. */
#define LARGEST_SWAP (2 * MIB)
#define FOLD_BLOCK (8 * KIB)

struct reduction {
    slotcomm_group *group;
    struct call_shape shape;
    size_t element, bytes; /* of the whole input */
    const uint8_t *input;
    uint8_t *sum;     /* room for a whole result */
    uint8_t *landing; /* for the slices that others give */
};

/* Ranks that each have a slice. */
struct team {
    enum { TEAM_ALL, TEAM_LOCALS, TEAM_LEADERS } kind;
    size_t unit; /* slices are multiples of it */
    bool whole;  /* each has the whole vector */
};

static int team_size(const slotcomm_group *group, struct team team) {
    return team.kind == TEAM_ALL      ? group->size
           : team.kind == TEAM_LOCALS ? group->schedule->local_count
                                      : group->schedule->node_count;
}

static int team_rank(const slotcomm_group *group, struct team team, int index) {
    return team.kind == TEAM_ALL      ? index
           : team.kind == TEAM_LOCALS ? group->schedule->locals[index]
                                      : schedule_leader(group->schedule, index);
}

/* This rank's index, or -1. */
static int team_index(const slotcomm_group *group, struct team team) {
    const struct schedule *schedule = group->schedule;
    return team.kind == TEAM_ALL      ? group->rank
           : team.kind == TEAM_LOCALS ? schedule->local
           : schedule->local          ? -1
                                      : schedule->node;
}

struct slice {
    size_t offset, size;
};

static struct slice slice_of(const struct reduction *reduction, struct team team, int index) {
    if (team.whole)
        return (struct slice){0, reduction->bytes};
    team.unit = MAX(team.unit, 1);
    size_t stride =
        howmany(howmany(reduction->bytes, team.unit), (size_t)team_size(reduction->group, team)) *
        team.unit;
    size_t offset = MIN(stride * (size_t)index, reduction->bytes);
    return (struct slice){offset, MIN(stride, reduction->bytes - offset)};
}

static void combine(const struct call_shape *shape, void *result, const void *left,
                    const void *right, size_t bytes) {
    element_combine(shape->type, shape->operation, result, left, right,
                    bytes / element_size(shape->type));
}

static uint8_t *landing_of(const struct reduction *reduction, int giver, int own, size_t size) {
    return reduction->landing + (size_t)(giver - (own >= 0 && giver > own)) * size;
}

/* Block by block, so that the partial sum stays in the cache and `result` may be an input. */
static void fold_taken(const struct reduction *reduction, int count, int own,
                       const uint8_t *own_part, uint8_t *result, size_t size) {
    _Alignas(CACHE_LINE) uint8_t partial[FOLD_BLOCK];
    for (size_t done = 0; done < size; done += FOLD_BLOCK) {
        const uint8_t *left = NULL;
        for (int i = 0; i < count; i++) {
            const uint8_t *part =
                (i == own ? own_part : landing_of(reduction, i, own, size)) + done;
            uint8_t *to = i == count - 1 ? result + done : partial;
            if (i)
                combine(&reduction->shape, to, left, part, MIN(size - done, FOLD_BLOCK));
            else if (count == 1)
                copy_bytes(to, part, MIN(size - done, FOLD_BLOCK));
            left = i ? to : part;
        }
    }
}

/* Each of `folders` gets its slice of every giver's vector, and folds them into `result`. */
static int fold(const struct reduction *reduction, struct team givers, const uint8_t *vector,
                struct team folders, uint8_t *result) {
    slotcomm_group *group = reduction->group;
    int giver = team_index(group, givers), folder = team_index(group, folders);
    struct slice own = folder < 0 ? (struct slice){0} : slice_of(reduction, folders, folder);
    for (int i = 0; i < team_size(group, givers); i++)
        if (i != giver)
            plan_take(group, team_rank(group, givers, i), landing_of(reduction, i, giver, own.size),
                      own.size);
    for (int i = 0; giver >= 0 && i < team_size(group, folders); i++) {
        struct slice slice = slice_of(reduction, folders, i);
        if (i != folder)
            plan_give(group, team_rank(group, folders, i), vector + slice.offset, slice.size);
    }
    int code = plan_run(group);
    if (!code)
        fold_taken(reduction, team_size(group, givers), giver, vector + own.offset,
                   result ?: reduction->sum + own.offset, own.size);
    return code;
}

/* The holders' slices of the sum go to `target`, or if that is negative to each other. */
static int collect(const struct reduction *reduction, struct team holders, int target) {
    slotcomm_group *group = reduction->group;
    int holder = team_index(group, holders), count = team_size(group, holders);
    struct slice own = holder < 0 ? (struct slice){0} : slice_of(reduction, holders, holder);
    if (target >= 0 && target != group->rank)
        plan_give(group, target, reduction->sum + own.offset, own.size);
    for (int i = 0; i < count && (target < 0 ? holder >= 0 : target == group->rank); i++) {
        struct slice slice = slice_of(reduction, holders, i);
        if (i != holder)
            plan_take(group, team_rank(group, holders, i), reduction->sum + slice.offset,
                      slice.size);
        if (i != holder && target < 0)
            plan_give(group, team_rank(group, holders, i), reduction->sum + own.offset, own.size);
    }
    return plan_run(group);
}

static int reduce_large(const struct reduction *reduction, uint8_t *receive) {
    slotcomm_group *group = reduction->group;
    const struct schedule *schedule = group->schedule;
    struct team locals = {TEAM_LOCALS, .unit = CACHE_LINE},
                top = {schedule->node_count > 1 ? TEAM_LEADERS : TEAM_ALL, .unit = CACHE_LINE};
    bool sums_node = schedule->node_count > 1 && schedule->local_count > 1;
    const uint8_t *vector = sums_node ? reduction->sum : reduction->input;
    int code = sums_node ? fold(reduction, locals, reduction->input, locals, NULL)
                               ?: collect(reduction, locals, schedule->locals[0])
                         : 0;
    if (!code && reduction->shape.kind == CALL_REDUCE_SCATTER) {
        size_t part = reduction->bytes / (size_t)group->size;
        bool in_place = receive == reduction->input; /* others still read its start */
        code = fold(reduction, top, vector, (struct team){TEAM_ALL, .unit = part},
                    in_place ? NULL : receive);
        if (!code && in_place)
            copy_bytes(receive, reduction->sum + part * (size_t)group->rank, part);
        return code;
    }
    top.whole = schedule->node_count == 2 && reduction->shape.kind == CALL_ALLREDUCE &&
                reduction->bytes <= LARGEST_SWAP;
    code = code ?: fold(reduction, top, vector, top, NULL);
    if (!code && !top.whole)
        code = collect(reduction, top,
                       reduction->shape.kind == CALL_REDUCE ? reduction->shape.root : -1);
    if (code || !sums_node || reduction->shape.kind == CALL_REDUCE)
        return code;
    if (schedule->local)
        plan_take(group, schedule->locals[0], reduction->sum, reduction->bytes);
    else
        plan_give_to_locals(group, reduction->sum, reduction->bytes);
    return plan_run(group);
}

/* Each stage doubles the run of ranks that a partial result covers. */
static int scan(const struct reduction *reduction) {
    slotcomm_group *group = reduction->group;
    int code = 0;
    copy_bytes(reduction->sum, reduction->input, reduction->bytes);
    for (int distance = 1; !code && distance < group->size; distance *= 2) {
        if (group->rank + distance < group->size)
            plan_give(group, group->rank + distance, reduction->sum, reduction->bytes);
        if (group->rank >= distance)
            plan_take(group, group->rank - distance, reduction->landing, reduction->bytes);
        if (!(code = plan_run(group)) && group->rank >= distance)
            combine(&reduction->shape, reduction->sum, reduction->landing, reduction->sum,
                    reduction->bytes);
    }
    return code;
}

static void merge_parts(const struct round *round, struct buffer *sum, struct bytes part) {
    struct call_shape shape = collective_shape(round->signature);
    combine(&shape, sum->memory, sum->memory, part.data, MIN(part.size, sum->end));
}

static int check(struct reduction *reduction, void *receive, bool receives) {
    const struct call_shape *shape = &reduction->shape;
    size_t parts = shape->kind == CALL_REDUCE_SCATTER ? (size_t)reduction->group->size : 1;
    reduction->element = element_size(shape->type);
    if (unlikely(!element_fits(shape->type, shape->operation) ||
                 shape->operation == SLOTCOMM_REPLACE))
        return fail(SLOTCOMM_EINVAL,
                    "the operator %s cannot reduce the type %s; see slotcomm/element.h",
                    element_operator_name(shape->operation), element_type_name(shape->type));
    int code = group_check_rank(reduction->group, "root", shape->root)
                   ?: check_buffer("send", reduction->input, shape->count, parts * reduction->element)
                   ?: check_buffer("receive", receive, receives ? shape->count : 0, reduction->element);
    reduction->bytes = code ? 0 : shape->count * parts * reduction->element;
    return code;
}

static bool is_small(const struct reduction *reduction) {
    size_t nodes = (size_t)reduction->group->schedule->node_count;
    if (reduction->shape.kind == CALL_SCAN)
        return !reduction->bytes;
    if (reduction->group->schedule->flat && reduction->group->size > 2 && nodes > 1)
        return reduction->bytes <= SMALL_UNCOMBINED;
    return reduction->bytes <=
           (nodes == 1 ? SMALL_WITHIN_NODE : MAX(SMALL_ACROSS_NODES, nodes * SMALLEST_SLICE));
}

static int find_room(struct reduction *reduction, uint8_t *receive, bool receives) {
    slotcomm_group *group = reduction->group;
    size_t landing = align_up(reduction->bytes, CACHE_LINE) + (size_t)group->size * CACHE_LINE;
    bool sums_in_place = receives && reduction->shape.kind != CALL_REDUCE_SCATTER;
    int code = collective_scratch(group, landing + (sums_in_place ? 0 : reduction->bytes),
                                  &reduction->landing);
    reduction->sum = sums_in_place || code ? receive : reduction->landing + landing;
    return code;
}

static int reduce(slotcomm_group *group, struct call_shape shape, const void *send, void *receive) {
    static const struct ritual FOLDING = {merge_parts, collective_disagree};
    struct round *round;
    int code = collective_begin(group, &shape, &round);
    if (code)
        return code;
    struct reduction reduction = {group, shape,
                                  .input = send == SLOTCOMM_IN_PLACE ? receive : send};
    bool receives = shape.kind != CALL_REDUCE || shape.root == group->rank;
    code = check(&reduction, receive, receives);
    if (is_small(&reduction)) {
        size_t size = shape.count * reduction.element;
        round->ritual = &FOLDING;
        code = collective_agree(round, code, (struct bytes){reduction.input, reduction.bytes});
        if (!code && receives && size)
            copy_bytes(receive,
                       round->data.memory +
                           (shape.kind == CALL_REDUCE_SCATTER ? size * (size_t)group->rank : 0),
                       size);
        return round_release(round, code);
    }
    code = collective_agree(round, find_room(&reduction, receive, receives), (struct bytes){0});
    return collective_end(round, code
                                     ?: shape.kind == CALL_SCAN
                                        ? scan(&reduction)
                                        : reduce_large(&reduction, receive));
}

int slotcomm_allreduce(slotcomm_group *group, const void *send, void *receive, size_t count,
                       slotcomm_type type, slotcomm_operator operation) {
    return reduce(group, (struct call_shape){CALL_ALLREDUCE, type, operation, 0, count}, send,
                  receive);
}

int slotcomm_reduce(slotcomm_group *group, const void *send, void *receive, size_t count,
                    slotcomm_type type, slotcomm_operator operation, int root) {
    return reduce(group, (struct call_shape){CALL_REDUCE, type, operation, root, count}, send,
                  receive);
}

int slotcomm_reduce_scatter(slotcomm_group *group, const void *send, void *receive, size_t count,
                            slotcomm_type type, slotcomm_operator operation) {
    return reduce(group, (struct call_shape){CALL_REDUCE_SCATTER, type, operation, 0, count}, send,
                  receive);
}

int slotcomm_scan(slotcomm_group *group, const void *send, void *receive, size_t count,
                  slotcomm_type type, slotcomm_operator operation) {
    return reduce(group, (struct call_shape){CALL_SCAN, type, operation, 0, count}, send, receive);
}
