#include "client/group/trade.h"

#include "proto/copy.h"

/* Up to here the bytes travel in a round, whose stages grow with the logarithm of the nodes. */
#define SMALL_BROADCAST (32 * KIB)
#define SMALL_AVERAGE_BLOCK (4 * KIB)

int trade_begin(slotcomm_group *group, struct trade *trade) {
    int code = collective_begin(group, &trade->shape, &trade->round);
    if (code)
        return code;
    size_t size = 2 * (size_t)group->size * sizeof(struct span);
    if (!(trade->out = (struct span *)buffer_reserve(&group->spans, 2 * size)))
        return round_release(trade->round,
                             collective_agree(trade->round, fail_no_memory(), (struct bytes){0}));
    memset(trade->out, 0, size);
    trade->in = trade->out + group->size;
    return 0;
}

/* The slow way to name a disagreement: everybody learns all that everybody sends. */
static NOINLINE int name_size_mismatch(const struct trade *trade) {
    struct round *round = trade->round;
    slotcomm_group *group = round->group;
    struct claim {
        uint32_t from, to;
        uint64_t size;
    } claim = {.from = (uint32_t)group->rank};
    int code = 0;
    buffer_clear(&round->kept);
    for (; !code && claim.to < (uint32_t)group->size; claim.to++)
        if ((claim.size = trade->out[claim.to].size) &&
            !buffer_append(&round->kept, &claim, sizeof claim))
            code = fail_no_memory();
    if ((code = collective_again(round, code, (struct bytes){round->kept.memory, round->kept.end})))
        return code;
    struct span *claimed = memset(trade->out, 0, (size_t)group->size * sizeof *claimed);
    const struct claim *claims = (const struct claim *)round->data.memory;
    for (size_t i = 0; i < round->data.end / sizeof claim; i++)
        if (claims[i].to == (uint32_t)group->rank)
            claimed[claims[i].from].size = claims[i].size;
    for (int rank = 0; !code && rank < group->size; rank++)
        if (claimed[rank].size != trade->in[rank].size)
            code = fail(SLOTCOMM_EMISMATCH,
                        "the ranks disagree on the count: rank %d sends %zu bytes where rank %d "
                        "expects %zu; "
                        "make the sizes on both sides equal",
                        rank, claimed[rank].size, group->rank, trade->in[rank].size);
    return collective_again(round, code, (struct bytes){0});
}

static uint64_t digest_of(int from, int to, size_t size) {
    return size ? scramble(scramble((uint64_t)from << 32 | (uint64_t)to) + size) : 0;
}

/* What all ranks send, less what all expect, must come to nothing. */
static int agree_on_sizes(const struct trade *trade, int code) {
    struct round *round = trade->round;
    int me = round->group->rank;
    uint64_t balance = 0, total = 0;
    for (int rank = 0; rank < round->group->size; rank++)
        balance +=
            digest_of(me, rank, trade->out[rank].size) - digest_of(rank, me, trade->in[rank].size);
    if ((code = collective_agree(round, code, (struct bytes){&balance, sizeof balance})))
        return code;
    for (size_t i = 0; i < round->data.end / sizeof total; i++)
        total += ((const uint64_t *)round->data.memory)[i];
    return total ? name_size_mismatch(trade) : 0;
}

static int trade_directly(slotcomm_group *group, const struct trade *trade) {
    for (int distance = 1; distance < group->size; distance++) {
        int to = (group->rank + distance) % group->size,
            from = (group->rank + group->size - distance) % group->size;
        plan_give(group, to, trade->out[to].data, trade->out[to].size);
        plan_take(group, from, trade->in[from].data, trade->in[from].size);
    }
    return plan_run(group);
}

/* The rank of `node` that fetches a block from `rank` for its fellows. */
static int receiver_of(const struct schedule *schedule, int node, int rank) {
    int start = schedule->node_start[node];
    return schedule->by_node[start + rank % (schedule->node_start[node + 1] - start)];
}

static int allgather_large(slotcomm_group *group, const struct trade *trade) {
    const struct schedule *schedule = group->schedule;
    struct span own = trade->out[group->rank];
    for (int node = 0; node < schedule->node_count; node++)
        if (node != schedule->node)
            plan_give(group, receiver_of(schedule, node, group->rank), own.data, own.size);
    plan_give_to_locals(group, own.data, own.size);
    for (int rank = 0; rank < group->size; rank++)
        if (schedule->node_of[rank] == schedule->node
                ? rank != group->rank
                : receiver_of(schedule, schedule->node, rank) == group->rank)
            plan_take(group, rank, trade->in[rank].data, trade->in[rank].size);
    int code = plan_run(group);
    for (int rank = 0; !code && rank < group->size; rank++) {
        int receiver = receiver_of(schedule, schedule->node, rank);
        if (schedule->node_of[rank] != schedule->node && receiver == group->rank)
            plan_give_to_locals(group, trade->in[rank].data, trade->in[rank].size);
        else if (schedule->node_of[rank] != schedule->node)
            plan_take(group, receiver, trade->in[rank].data, trade->in[rank].size);
    }
    return code ?: plan_run(group);
}

/* The node that is `distance` from the root's, and the rank that stands for it. */
static int relay_at(const struct schedule *schedule, int root, int distance) {
    return distance ? schedule_leader(schedule,
                                      (schedule->node_of[root] + distance) % schedule->node_count)
                    : root;
}

/* A binomial tree over the nodes. */
static int broadcast_large(slotcomm_group *group, int root, struct span data) {
    const struct schedule *schedule = group->schedule;
    int distance =
        (schedule->node - schedule->node_of[root] + schedule->node_count) % schedule->node_count;
    int relay = relay_at(schedule, root, distance), stride = 1;
    while (stride <= distance)
        stride *= 2;
    if (group->rank != root)
        plan_take(group,
                  group->rank == relay ? relay_at(schedule, root, distance - stride / 2) : relay,
                  data.data, data.size);
    int code = plan_run(group);
    if (code || group->rank != relay)
        return code;
    for (; distance + stride < schedule->node_count; stride *= 2)
        plan_give(group, relay_at(schedule, root, distance + stride), data.data, data.size);
    /* The other nodes have yet to serve their own ranks, so these must not take the daemon's core.
     */
    if ((code = plan_run(group)))
        return code;
    plan_give_to_locals(group, data.data, data.size);
    return plan_run(group);
}

static bool is_allgather(const struct trade *trade) {
    return trade->shape.kind == CALL_ALLGATHER || trade->shape.kind == CALL_ALLGATHERV;
}

/* Every rank has the same spans to fill, so all decide alike. */
static bool fits_in_round(const slotcomm_group *group, const struct trade *trade) {
    if (trade->shape.kind == CALL_BROADCAST)
        return trade->shape.count <= SMALL_BROADCAST;
    size_t total = 0;
    for (int rank = 0; is_allgather(trade) && rank < group->size; rank++)
        total += trade->in[rank].size;
    return is_allgather(trade) && total <= SMALL_AVERAGE_BLOCK * (size_t)group->size;
}

/* For calls in which a rank has the same bytes for all. Each part is its rank, then those bytes. */
static int trade_in_round(slotcomm_group *group, const struct trade *trade, int code) {
    struct round *round = trade->round;
    struct span own = trade->out[group->rank];
    buffer_clear(&round->kept);
    if (!code && own.size &&
        (!buffer_append(&round->kept, &group->rank, sizeof group->rank) ||
         !buffer_append(&round->kept, own.data, own.size)))
        code = fail_no_memory();
    code = (trade->varied ? collective_again : collective_agree)(
        round, code, (struct bytes){round->kept.memory, round->kept.end});
    for (size_t at = 0; !code && at < round->data.end;) {
        int rank;
        memcpy(&rank, round->data.memory + at, sizeof rank);
        if (rank != group->rank)
            copy_bytes(trade->in[rank].data, round->data.memory + at + sizeof rank,
                       trade->in[rank].size);
        at += sizeof rank + trade->in[rank].size;
    }
    return code;
}

/* Bytes for several readers go a sheet at a time, and each sheet is read while it is in the cache.
 */
static int trade_in_sheets(slotcomm_group *group, const struct trade *trade, int code) {
    struct round *round = trade->round;
    struct span *spans = trade->out + 2 * group->size; /* the round's `out`, then its `in` */
    round->out = spans;
    round->in = spans + group->size;
    for (size_t done = 0; !done || (!code && done < trade->shape.count); done += SHEET_SIZE) {
        for (int i = 0; i < 2 * group->size; i++) {
            struct span whole = trade->out[i];
            spans[i] = whole.size
                           ? (struct span){whole.data + done, MIN(whole.size - done, SHEET_SIZE)}
                           : whole;
        }
        code = (done ? collective_again : collective_agree)(round, code, (struct bytes){0});
    }
    return code;
}

static int trade_by_plan(slotcomm_group *group, const struct trade *trade) {
    if (trade->shape.kind == CALL_BROADCAST)
        return broadcast_large(group, trade->shape.root, trade->in[trade->shape.root]);
    return is_allgather(trade) ? allgather_large(group, trade) : trade_directly(group, trade);
}

int trade_run(struct trade *trade, int code) {
    struct round *round = trade->round;
    slotcomm_group *group = round->group;
    bool planned = false;
    if (trade->varied && (code = agree_on_sizes(trade, code)))
        return round_release(round, code);
    /* Letters would take such bytes to a node once for each rank. */
    bool has_readers = group->size > 2 &&
                       (trade->shape.kind == CALL_BROADCAST || trade->shape.kind == CALL_ALLGATHER);
    if (group->board && has_readers &&
        (group->schedule->node_count == 1 || trade->shape.count <= SHEET_SIZE)) {
        code = trade_in_sheets(group, trade, code);
    } else if (group->schedule->flat && !trade->varied && !has_readers) {
        round->out = trade->out;
        round->in = trade->in;
        round->has_one_giver = trade->shape.kind == CALL_SCATTER;
        code = collective_agree(round, code, (struct bytes){0});
    } else if (fits_in_round(group, trade)) {
        code = trade_in_round(group, trade, code);
    } else {
        planned = true;
        code = trade->varied ? 0 : collective_agree(round, code, (struct bytes){0});
        code = code ?: trade_by_plan(group, trade);
    }
    struct span from = trade->out[group->rank], to = trade->in[group->rank];
    if (!code && from.data != to.data)
        copy_bytes(to.data, from.data, to.size);
    return planned ? collective_end(round, code) : round_release(round, code);
}
