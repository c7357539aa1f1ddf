/* Every collective against a plain loop. An input word depends on the step, its rank and its index,
 * so each rank can work out what it must get. */
#include "tests/harness.h"

#include <string.h>

enum { ROOM = 1 << 20, STEPS = 60 }; /* in words */

static uint64_t state;
static uint32_t *heap[2], *owned[2], *send, *receive;
static size_t step;
static bool in_place;

static uint32_t input(int rank, size_t index) {
    return (uint32_t)((step * 1000003 + (size_t)rank * 7919 + index) * 2654435761U >> 3) % 1000 + 1;
}

static size_t draw(size_t bound) {
    return random_below(&state, bound);
}

/* Empty, odd, and on both sides of each change of algorithm. */
static size_t draw_count(void) {
    static const size_t BOUNDS[] = {1, 4, 300, 3000, 12000, 40000, ROOM / 12};
    return draw(BOUNDS[draw(COUNT_OF(BOUNDS))]);
}

/* Gives the argument for `send`. In place, the input lies `offset` words into `receive`. */
static const void *fill(size_t count, size_t offset) {
    uint32_t *words = in_place ? receive + offset : send;
    for (size_t i = 0; i < count; i++)
        words[i] = input(me.rank, i);
    return in_place ? SLOTCOMM_IN_PLACE : send;
}

static bool holds_input(const uint32_t *words, int rank, size_t first, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (words[i] != input(rank, first + i))
            return false;
    return true;
}

static bool holds_reduction(slotcomm_operator operation, int ranks, size_t first, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint32_t expected = input(0, first + i);
        for (int rank = 1; rank < ranks; rank++) {
            uint32_t word = input(rank, first + i);
            expected = operation == SLOTCOMM_SUM       ? expected + word
                       : operation == SLOTCOMM_PRODUCT ? expected * word
                       : operation == SLOTCOMM_XOR     ? expected ^ word
                       : word > expected               ? word
                                                       : expected;
        }
        if (receive[i] != expected)
            return false;
    }
    return true;
}

static void try_reduction(size_t count, int root) {
    static const slotcomm_operator OPERATORS[] = {SLOTCOMM_SUM, SLOTCOMM_PRODUCT, SLOTCOMM_XOR,
                                                  SLOTCOMM_MAX};
    slotcomm_operator operation = OPERATORS[draw(COUNT_OF(OPERATORS))];
    size_t kind = draw(4);
    const void *from = fill(kind == 2 ? count * me.size : count, 0);
    if (kind == 0)
        OK(slotcomm_allreduce(me.group, from, receive, count, SLOTCOMM_UINT32, operation));
    else if (kind == 1)
        OK(slotcomm_reduce(me.group, from, me.rank == root || in_place ? receive : NULL, count,
                           SLOTCOMM_UINT32, operation, root));
    else if (kind == 2)
        OK(slotcomm_reduce_scatter(me.group, from, receive, count, SLOTCOMM_UINT32, operation));
    else
        OK(slotcomm_scan(me.group, from, receive, count, SLOTCOMM_UINT32, operation));
    if (kind == 1 && me.rank != root)
        CHECK(holds_input(in_place ? receive : send, me.rank, 0, count));
    else
        CHECK(holds_reduction(operation, kind == 3 ? me.rank + 1 : me.size,
                              kind == 2 ? count * me.rank : 0, count));
}

static void try_broadcast(size_t count, int root) {
    in_place = true;
    fill(count, 0);
    OK(slotcomm_broadcast(me.group, receive, 4 * count, root));
    CHECK(holds_input(receive, root, 0, count));
}

struct layout {
    bool varied;
    size_t sizes[MOST_RANKS], offsets[MOST_RANKS]; /* in bytes */
};

/* Varied parts lie in reverse order, with gaps. */
static struct layout lay_out(bool varied, size_t count, size_t (*counts)[MOST_RANKS]) {
    struct layout layout = {.varied = varied};
    for (size_t i = 0, end = 0; i < (size_t)me.size; i++) {
        size_t rank = varied ? me.last - i : i;
        layout.sizes[rank] = 4 * (varied ? (*counts)[rank] : count);
        layout.offsets[rank] = end;
        end += layout.sizes[rank] + (varied ? 4 : 0);
    }
    return layout;
}

static struct layout draw_layout(size_t count) {
    size_t counts[MOST_RANKS];
    for (int rank = 0; rank < me.size; rank++)
        counts[rank] = draw(3) ? draw(count + 1) : 0;
    return lay_out(draw(2), count, &counts);
}

static void try_gather(size_t count, int root) {
    struct layout all = draw_layout(count);
    size_t own = all.sizes[me.rank];
    bool everywhere = draw(2);
    in_place &= everywhere || me.rank == root;
    const void *from = fill(own / 4, all.offsets[me.rank] / 4);
    if (everywhere)
        OK(all.varied ? slotcomm_allgatherv(me.group, from, receive, all.sizes, all.offsets)
                      : slotcomm_allgather(me.group, from, receive, own));
    else
        OK(all.varied ? slotcomm_gatherv(me.group, from, own, receive, all.sizes, all.offsets, root)
                      : slotcomm_gather(me.group, from, receive, own, root));
    for (int rank = 0; (everywhere || me.rank == root) && rank < me.size; rank++)
        CHECK(holds_input(receive + all.offsets[rank] / 4, rank, 0, all.sizes[rank] / 4));
}

static void try_scatter(size_t count, int root) {
    struct layout all = draw_layout(count);
    size_t own = all.sizes[me.rank];
    void *to = in_place && me.rank == root ? SLOTCOMM_IN_PLACE : receive;
    in_place = false;
    fill((count + 1) * me.size, 0);
    OK(all.varied ? slotcomm_scatterv(me.group, send, all.sizes, all.offsets, to, own, root)
                  : slotcomm_scatter(me.group, send, to, own, root));
    CHECK(to == SLOTCOMM_IN_PLACE || holds_input(receive, root, all.offsets[me.rank] / 4, own / 4));
}

static void try_alltoall(size_t count, int root) {
    (void)root;
    size_t counts[MOST_RANKS][MOST_RANKS], arriving[MOST_RANKS];
    bool varied = draw(2), symmetric = step % 2;
    in_place &= symmetric || !varied;
    for (int from = 0; from < me.size; from++)
        for (int to = 0; to < me.size; to++)
            counts[from][to] = symmetric && to < from ? counts[to][from]
                               : draw(3)              ? draw(count + 1)
                                                      : 0;
    for (int from = 0; from < me.size; from++)
        arriving[from] = counts[from][me.rank];
    struct layout out = lay_out(varied, count, &counts[me.rank]),
                  in = lay_out(varied, count, &arriving);
    const void *from = fill((count + 1) * me.size, 0);
    OK(varied ? slotcomm_alltoallv(me.group, from, out.sizes, out.offsets, receive, in.sizes,
                                   in.offsets)
              : slotcomm_alltoall(me.group, from, receive, 4 * count));
    for (int rank = 0; rank < me.size; rank++)
        CHECK(holds_input(receive + in.offsets[rank] / 4, rank,
                          lay_out(varied, count, &counts[rank]).offsets[me.rank] / 4,
                          in.sizes[rank] / 4));
}

static void match_plain_loops(void) {
    static void (*const TRIALS[])(size_t count, int root) = {
        try_reduction, try_reduction, try_broadcast, try_gather, try_scatter, try_alltoall};
    state = (uint64_t)me.size * 100 + me.node_count;
    uint64_t own_state = state + me.rank + 1;
    for (int i = 0; i < 2; i++) {
        heap[i] = malloc(ROOM * sizeof *send);
        owned[i] = (uint32_t *)bytes_of(new_slot(ROOM * sizeof *send));
    }
    for (step = 0; step < STEPS; step++) {
        send = (random_below(&own_state, 2) ? heap : owned)[0] + 1;
        receive = (random_below(&own_state, 2) ? heap : owned)[1] + 3;
        in_place = random_below(&own_state, 3) == 0;
        size_t count = draw_count();
        TRIALS[step % COUNT_OF(TRIALS)](count, (int)draw(me.size));
    }
    OK(slotcomm_barrier(me.group));
    free(heap[0]);
    free(heap[1]);
}

#define MATCH_LOOPS(name, ...)                                                                     \
    SCENARIO_OF(collective, match_plain_loops_##name, match_plain_loops, __VA_ARGS__)
MATCH_LOOPS(alone, .ranks = 1)
MATCH_LOOPS(as_2, .ranks = 2)
MATCH_LOOPS(as_5, .ranks = 5)
MATCH_LOOPS(as_9, .ranks = 9)
MATCH_LOOPS(as_1_1, .ranks_on = {1, 1})
MATCH_LOOPS(as_1_1_1, .ranks_on = {1, 1, 1})
MATCH_LOOPS(as_3_1, .ranks_on = {3, 1})
MATCH_LOOPS(as_2_4, .ranks_on = {2, 4}, .by_fabric = true)
MATCH_LOOPS(as_1_4_2, .ranks_on = {1, 4, 2})
MATCH_LOOPS(as_5_3, .ranks_on = {5, 3})
MATCH_LOOPS(as_4_2_3, .ranks_on = {4, 2, 3})

SCENARIO(collective, match_plain_loops_with_nodes_interleaved, .ranks_on = {3, 2, 2}) {
    OK(slotcomm_split(me.group, 0, me.rank % 3, &me.group));
    me.rank = slotcomm_rank(me.group);
    match_plain_loops();
}

BEHAVIOUR(collective, a_float_sum_has_the_same_bits_everywhere_and_every_time, .ranks = 5) {
    enum { MOST = 50000 };
    static float numbers[MOST], sums[MOST], first[MOST];
    for (size_t i = 0; i < MOST; i++)
        numbers[i] = (float)input(me.rank, i) / 7 * (me.rank % 2 ? -1e4F : 1);
    for (size_t count = 50; count <= MOST; count *= 1000)
        for (int run = 0; run < 8; run++) {
            OK(slotcomm_allreduce(me.group, numbers, sums, count, SLOTCOMM_FLOAT, SLOTCOMM_SUM));
            if (run == 0) {
                memcpy(first, sums, sizeof first);
                OK(slotcomm_broadcast(me.group, first, sizeof first, 0));
            }
            CHECK(sums[0] < 0 && memcmp((void *)first, (void *)sums, count * sizeof *sums) == 0);
        }
}

BEHAVIOUR(collective, reduces_narrow_and_wide_types, .ranks = 3) {
    uint16_t half = 0x3c00, brain = 0x3f80; /* both 1.0 */
    int8_t small = (int8_t)(1 - me.rank);
    double wide = 0.5 * (me.rank + 1);
    OK(slotcomm_allreduce(me.group, SLOTCOMM_IN_PLACE, &half, 1, SLOTCOMM_FP16, SLOTCOMM_SUM));
    OK(slotcomm_allreduce(me.group, SLOTCOMM_IN_PLACE, &brain, 1, SLOTCOMM_BF16, SLOTCOMM_SUM));
    OK(slotcomm_allreduce(me.group, SLOTCOMM_IN_PLACE, &small, 1, SLOTCOMM_INT8, SLOTCOMM_MIN));
    OK(slotcomm_allreduce(me.group, SLOTCOMM_IN_PLACE, &wide, 1, SLOTCOMM_DOUBLE,
                          SLOTCOMM_PRODUCT));
    CHECK(half == 0x4200 && brain == 0x4040 && small == -1 && wide == 0.75);
}
