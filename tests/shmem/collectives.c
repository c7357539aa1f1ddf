/* Teams, and collectives over teams and active sets. */
#include "tests/shmem/expect.h"
#include <complex.h>

enum { MOST_PES = 8, ROOM = 6 * MOST_PES };

static long work[SHMEM_REDUCE_MIN_WRKDATA_SIZE], sync_words[SHMEM_SYNC_SIZE];

// NOLINTBEGIN(bugprone-macro-parentheses): types cannot stand in parentheses
#define REDUCTIONS(name, T)                                                                        \
    static void reductions##name(void) {                                                           \
        static T in[2], out[4];                                                                    \
        in[0] = (T)(me + 1);                                                                       \
        in[1] = me ? 2 : (T)-1;                                                                    \
        EXPECT(shmem_sum_reduce(SHMEM_TEAM_WORLD, out, in, 1) == 0);                               \
        shmem_max_reduce(SHMEM_TEAM_WORLD, out + 1, in + 1, 1);                                    \
        shmem_min_reduce(SHMEM_TEAM_WORLD, out + 2, in, 1);                                        \
        shmem##name##_prod_reduce(SHMEM_TEAM_WORLD, in, in, 2);                                    \
        int sum = pes * (pes + 1) / 2;                                                             \
        EXPECT(out[0] == (T)sum && out[2] == 1 && out[3] == 0);                                    \
        EXPECT(out[1] == ((T)-1 < (T)1 ? 2 : (T)-1) && in[1] == (T)(-(1 << (pes - 1))));           \
    }
DEFINE_FOR(RMA, REDUCTIONS)

#define MASKS(name, T)                                                                             \
    static void masks##name(void) {                                                                \
        static T in, out[3];                                                                       \
        in = (T)(me == 0 ? 0x0f : me == 1 ? 0x3c : 0x0c);                                          \
        shmem_and_reduce(SHMEM_TEAM_WORLD, out, &in, 1);                                           \
        shmem_or_reduce(SHMEM_TEAM_WORLD, out + 1, &in, 1);                                        \
        shmem##name##_xor_reduce(SHMEM_TEAM_WORLD, out + 2, &in, 1);                               \
        EXPECT(out[0] == 0x0c && out[1] == 0x3f && out[2] == (pes % 2 ? 0x3f : 0x33));             \
    }
DEFINE_FOR(TEAM_MASK, MASKS)
// NOLINTEND(bugprone-macro-parentheses)

/* More elements than are gathered at once. */
static void complex_reductions(void) {
    enum { COUNT = 40000 };
    static double complex many[COUNT];
    static float complex one;
    double complex turn = 1;
    for (int i = 0; i < COUNT; i++)
        many[i] = me ? I : i;
    one = 1 + 2 * I;
    shmem_prod_reduce(SHMEM_TEAM_WORLD, many, many, COUNT);
    shmem_sum_reduce(SHMEM_TEAM_WORLD, &one, &one, 1);
    for (int pe = 1; pe < pes; pe++)
        turn *= I;
    for (int i = 0; i < COUNT; i++)
        EXPECT(many[i] == i * turn);
    EXPECT(one == pes + 2 * pes * I);
}

static int world_pe(shmem_team_t team, int pe) {
    return shmem_team_translate_pe(team, pe, SHMEM_TEAM_WORLD);
}

static void moves(shmem_team_t team) {
    static int in[ROOM], out[ROOM], box;
    int size = shmem_team_n_pes(team), own = shmem_team_my_pe(team);
    EXPECT(world_pe(team, own) == me && shmem_team_translate_pe(SHMEM_TEAM_WORLD, me, team) == own);
    for (int i = 0; i < ROOM; i++)
        in[i] = 100 * me + i;
    shmem_broadcast(team, out, in, 2, size - 1);
    EXPECT(out[1] == 100 * world_pe(team, size - 1) + 1);
    shmem_collect(team, out, in, own);
    for (int pe = 0, at = 0; pe < size; pe++)
        for (int i = 0; i < pe; i++)
            EXPECT(out[at++] == 100 * world_pe(team, pe) + i);
    out[own] = me;
    shmem_fcollect(team, out, out + own, 1);
    shmem_alltoall(team, out + MOST_PES, in, 1);
    for (int pe = 0; pe < size; pe++)
        EXPECT(out[pe] == world_pe(team, pe) && out[MOST_PES + pe] == 100 * out[pe] + own);
    memset(out, 0, sizeof out);
    shmem_alltoalls(team, out, in, 3, 2, 2);
    for (int i = 0; i < 2 * size; i++)
        EXPECT(out[3 * i] == 100 * world_pe(team, i / 2) + 2 * (2 * own + i % 2) &&
               !out[3 * i + 1]);

    shmem_ctx_t ctx;
    shmem_team_t owner;
    EXPECT(shmem_team_create_ctx(team, 0, &ctx) == 0 && shmem_ctx_get_team(ctx, &owner) == 0 &&
           owner == team);
    shmem_p(ctx, &box, me, (own + 1) % size);
    shmem_ctx_quiet(ctx);
    shmem_sync(team);
    EXPECT(box == world_pe(team, (own + size - 1) % size));
}

static void teams(void) {
    shmem_team_t reversed, odd, row, column;
    shmem_team_config_t config = {.num_contexts = 3}, kept = {0};
    moves(SHMEM_TEAM_WORLD);
    moves(SHMEM_TEAM_SHARED);
    EXPECT(shmem_team_split_strided(SHMEM_TEAM_WORLD, 1, 1, pes, NULL, 0, &odd) != 0 && !odd);
    EXPECT(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes, NULL, me == 0, &odd) != 0 && !odd);
    EXPECT(shmem_team_split_strided(SHMEM_TEAM_WORLD, pes - 1, -1, pes, &config,
                                    SHMEM_TEAM_NUM_CONTEXTS, &reversed) == 0);
    EXPECT(shmem_team_get_config(reversed, SHMEM_TEAM_NUM_CONTEXTS, &kept) == 0 &&
           kept.num_contexts == 3);
    EXPECT(shmem_team_my_pe(reversed) == pes - 1 - me);
    moves(reversed);
    EXPECT(shmem_team_split_strided(reversed, 1, 2, pes / 2, NULL, 0, &odd) == 0);
    EXPECT(shmem_team_n_pes(odd) == ((pes - 1 - me) % 2 ? pes / 2 : -1));
    if (odd)
        moves(odd);
    shmem_team_destroy(odd);
    shmem_team_destroy(reversed);
    EXPECT(shmem_team_split_2d(SHMEM_TEAM_WORLD, 3, NULL, 0, &row, NULL, 0, &column) == 0);
    EXPECT(shmem_team_my_pe(row) == me % 3 && shmem_team_my_pe(column) == me / 3);
    moves(row);
    moves(column);
}

/* The even and the odd PEs make different numbers of calls, so neither can need the other. */
static void active_sets(void) {
    static long in, out[MOST_PES];
    int start = me % 2, size = (pes - start + 1) / 2;
    in = me + 1;
    for (int i = 0; i <= 3 * start; i++)
        shmem_barrier(start, 1, size, sync_words);
    shmem_broadcast64(out, &in, 1, 0, start, 1, size, sync_words);
    EXPECT(out[0] == (me == start ? 0 : start + 1));
    shmem_sync(start, 1, size, sync_words);
    shmem_fcollect64(out, &in, 1, start, 1, size, sync_words);
    EXPECT(out[size - 1] == start + 2 * size - 1);
    shmem_long_sum_to_all(out, &in, 1, start, 1, size, work, sync_words);
    EXPECT(out[0] == size * (size + start) && sync_words[0] == SHMEM_SYNC_VALUE);
    shmem_barrier(me, 0, 1, sync_words);
}

int main(void) {
    begin(SHMEM_THREAD_SINGLE);
    EXPECT(pes <= MOST_PES);
    SLOTCOMM_SHMEM_TYPES(RMA, RUN_FOR, reductions)
    SLOTCOMM_SHMEM_TYPES(TEAM_MASK, RUN_FOR, masks)
    complex_reductions();
    teams();
    active_sets();
    shmem_finalize();
    return 0;
}
