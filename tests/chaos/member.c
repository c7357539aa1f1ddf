/* A member joins the one group, goes through a plan of collectives that rank 0 picks, and leaves.
 * If the group fails, it may shrink it and go through another plan with the survivors. */
#include "tests/chaos/client.h"
#include "tests/harness/slots.h"

#include <string.h>

enum { MOST_TURNS = 40, LARGEST_PART = 256 << 10, MOST_WORDS = LARGEST_PART / sizeof(uint64_t) };

/* One call of a plan, as all ranks know it. */
struct turn {
    slotcomm_group *group;
    slotcomm_sparse *cache;
    int rank, ranks, left, right;
    int clients[MOST_CLIENTS]; /* by rank */
    uint64_t serial;           /* grows from turn to turn, and from plan to plan */
    size_t size;
};

static uint64_t input[MOST_CLIENTS * MOST_WORDS], output[MOST_CLIENTS * MOST_WORDS];

static uint64_t seed_of(const struct turn *turn, int from, int to) {
    return (turn->serial * MOST_CLIENTS + from) * MOST_CLIENTS + to;
}

static char *part_of(void *whole, const struct turn *turn, int rank) {
    return (char *)whole + rank * turn->size;
}

static int barrier(const struct turn *turn) {
    client.entry->barrier_begun = turn->serial;
    int code = TRY(slotcomm_barrier(turn->group));
    for (int rank = 0; rank < turn->ranks && !code; rank++)
        CHECK(ledger->clients[turn->clients[rank]].barrier_begun >= turn->serial);
    return code;
}

static int broadcast(const struct turn *turn) {
    int root = (int)(turn->serial % turn->ranks);
    pattern_fill(output, turn->size, seed_of(turn, turn->rank, 0));
    int code = TRY(slotcomm_broadcast(turn->group, output, turn->size, root));
    if (!code)
        CHECK_PATTERN(output, turn->size, seed_of(turn, root, 0));
    return code;
}

static int allreduce(const struct turn *turn) {
    size_t count = turn->size / sizeof *input, ranks = turn->ranks;
    for (size_t i = 0; i < count; i++)
        input[i] = (turn->serial + i) << turn->rank;
    int code =
        TRY(slotcomm_allreduce(turn->group, input, output, count, SLOTCOMM_UINT64, SLOTCOMM_SUM));
    for (size_t i = 0; i < count; i++)
        input[i] = (turn->serial + i) * ((UINT64_C(1) << ranks) - 1);
    if (!code)
        CHECK_BYTES(output, input, count * sizeof *input);
    return code;
}

static int allgather(const struct turn *turn) {
    pattern_fill(input, turn->size, seed_of(turn, turn->rank, 0));
    int code = TRY(slotcomm_allgather(turn->group, input, output, turn->size));
    for (int rank = 0; rank < turn->ranks && !code; rank++)
        CHECK_PATTERN(part_of(output, turn, rank), turn->size, seed_of(turn, rank, 0));
    return code;
}

static int alltoall(const struct turn *turn) {
    for (int rank = 0; rank < turn->ranks; rank++)
        pattern_fill(part_of(input, turn, rank), turn->size, seed_of(turn, turn->rank, rank));
    int code = TRY(slotcomm_alltoall(turn->group, input, output, turn->size));
    for (int rank = 0; rank < turn->ranks && !code; rank++)
        CHECK_PATTERN(part_of(output, turn, rank), turn->size, seed_of(turn, rank, turn->rank));
    return code;
}

static int pass_message(const struct turn *turn) {
    slotcomm_status status;
    pattern_fill(input, turn->size, seed_of(turn, turn->rank, 0));
    int code = TRY(slotcomm_send_receive(turn->group, 0, turn->right, input, turn->size, turn->left,
                                         output, LARGEST_PART, &status));
    if (!code) {
        CHECK_EQUAL(status.size, turn->size);
        CHECK_PATTERN(output, turn->size, seed_of(turn, turn->left, 0));
    }
    return code;
}

static int id_as_rank(uint64_t id, void *context) {
    (void)context;
    return (int)id;
}

static int exchange_sparsely(const struct turn *turn) {
    slotcomm_parcel parcel = {turn->rank, turn->left, input, turn->size};
    const slotcomm_parcel *received;
    size_t count;
    pattern_fill(input, turn->size, seed_of(turn, turn->rank, 0));
    int code =
        TRY(slotcomm_sparse_exchange(turn->cache, &parcel, 1, id_as_rank, NULL, &received, &count));
    if (!code) {
        CHECK(count == 1 && received->size == turn->size);
        CHECK_PATTERN(received->data, turn->size, seed_of(turn, turn->right, 0));
    }
    return code;
}

static int put_and_fence(const struct turn *turn) {
    slotcomm_offer offer = {.key = turn->rank};
    slotcomm_slot *next = NULL;
    pattern_fill(input, turn->size, seed_of(turn, turn->rank, 0));
    int code = TRY(slotcomm_alloc(client.session, turn->size, NULL, &offer.slot));
    code = code ?: TRY(slotcomm_exchange(turn->group, turn->serial, &offer, 1));
    code = code ?: TRY(slotcomm_lookup(turn->group, turn->serial, turn->right, &next));
    code = code ?: TRY(slotcomm_put(next, 0, input, turn->size));
    code = code ?: TRY(slotcomm_fence(turn->group, turn->serial));
    if (!code)
        CHECK_PATTERN(bytes_of(offer.slot), turn->size, seed_of(turn, turn->left, 0));
    TRY(slotcomm_release(next));
    TRY(slotcomm_release(offer.slot));
    /* The others may not know of this failure, and wait until this rank leaves. */
    return code ? SLOTCOMM_ELEFT : 0;
}

static int follow_plan(slotcomm_group *group) {
    static int (*const CALLS[])(const struct turn *) = {
        barrier,  broadcast,    allreduce,         allgather,
        alltoall, pass_message, exchange_sparsely, put_and_fence};
    int rank = slotcomm_rank(group), ranks = slotcomm_size(group);
    struct turn turn = {group, .rank = rank, .ranks = ranks, .left = (rank + ranks - 1) % ranks,
                        .right = (rank + 1) % ranks};
    uint64_t plan[] = {ledger_serial() * MOST_TURNS, roll(UINT64_MAX)}, *random = &plan[1];
    int code = TRY(slotcomm_sparse_create(group, NULL, &turn.cache));
    code = code ?: TRY(slotcomm_broadcast(group, plan, sizeof plan, 0));
    code = code ?: TRY(slotcomm_allgather(group, &client.part.number, turn.clients, sizeof(int)));
    turn.serial = plan[0];
    for (uint64_t left = 1 + random_below(random, MOST_TURNS); left && !code; left--) {
        turn.size = size_up_to(random, LARGEST_PART);
        code = CALLS[random_below(random, COUNT_OF(CALLS))](&turn);
        turn.serial++;
    }
    slotcomm_sparse_free(turn.cache);
    return code;
}

/* The rendezvous may not know yet that the last holder of this rank was killed. */
static int join(slotcomm_group **out) {
    slotcomm_join_options options =
        SLOTCOMM_JOIN_OPTIONS(.name = "chaos", .rank = client.part.number,
                              .size = ledger->member_count, .rendezvous = ledger->nodes[1].address);
    client.entry->joining = true;
    int code = TRY_OR(slotcomm_join(client.session, &options, out), SLOTCOMM_EDUPRANK);
    client.entry->joining = false;
    return code;
}

/* The old group is left last, since leaving it could free others from a hang. */
static void go_on_with_survivors(slotcomm_group *group) {
    slotcomm_group *survivors;
    if (TRY(slotcomm_shrink(group, &survivors)))
        return;
    ledger->shrinks += !follow_plan(survivors);
    TRY(slotcomm_leave(survivors));
}

static bool step(void) {
    slotcomm_group *group;
    if (join(&group))
        return false;
    int code = follow_plan(group);
    if (code && code != SLOTCOMM_ELEFT && code != SLOTCOMM_ESTALE && !one_in(4))
        go_on_with_survivors(group);
    return !TRY(slotcomm_leave(group)) && !code;
}

static void end(void) {}

const struct role MEMBER = {"member", step, end};
