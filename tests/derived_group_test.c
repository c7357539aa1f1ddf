/* Groups by id and by splitting, and threads as ranks. */
#include "tests/harness.h"

#include <unistd.h>

enum { THREADS = 3 };

static void be_a_rank(int thread, void *id) {
    slotcomm_session *session = me.session;
    slotcomm_group *group;
    slotcomm_location location;
    int rank = thread * me.size + me.rank, size = THREADS * me.size, pids[THREADS * MOST_RANKS];
    if (thread == 2)
        OK(slotcomm_connect(NULL, &session));
    OK(slotcomm_join_by_id(session, id, rank, size, &group));
    OK(slotcomm_allgather(group, &(int){getpid()}, pids, sizeof *pids));
    for (int other = 0; other < size; other++) {
        OK(slotcomm_locate(group, other, &location));
        CHECK(location.is_live && location.pid == pids[other] &&
              location.node == node_of(other % me.size));
    }
    FAILS(slotcomm_locate(group, size, &location), SLOTCOMM_EINVAL);

    char *out = pattern_new(MIB, rank), *in = malloc(MIB);
    OK(slotcomm_send_receive(group, 0, (rank + 1) % size, out, MIB, (rank + size - 1) % size, in,
                             MIB, NULL));
    CHECK(pattern_holds(in, MIB, (rank + size - 1) % size));
    OK(slotcomm_allreduce(group, SLOTCOMM_IN_PLACE, out, MIB, SLOTCOMM_UINT8, SLOTCOMM_XOR));
    OK(slotcomm_allreduce(group, out, in, MIB, SLOTCOMM_UINT8, SLOTCOMM_XOR));
    CHECK(!is_zero(out, MIB) && is_zero(in, MIB)); /* an even number of equal inputs */
    free(out);
    free(in);
    OK(slotcomm_leave(group));
    if (thread == 2)
        slotcomm_close(session);
}

BEHAVIOUR(derived_group, threads_are_ranks_with_or_without_a_session_of_their_own, .ranks = 2) {
    slotcomm_group_id id = {{0}};
    slotcomm_group *group;
    FAILS_SAYING(slotcomm_join_by_id(me.session, &id, 0, 1, &group), SLOTCOMM_EINVAL, "malformed");
    if (me.rank == 1)
        OK(slotcomm_make_group_id(me.session, &id));
    OK(slotcomm_broadcast(me.group, &id, sizeof id, 1));
    in_threads(THREADS, be_a_rank, &id);
}

BEHAVIOUR(derived_group, splits_by_colour_and_by_node, .ranks = 5) {
    slotcomm_group *half, *local;
    int ranks[MOST_RANKS];
    OK(slotcomm_split(me.group, me.rank == 4 ? -1 : me.rank % 2, -me.rank, &half));
    OK(slotcomm_split_by_node(me.group, &local));
    CHECK((half == NULL) == (me.rank == 4));
    if (half) {
        OK(slotcomm_allgather(half, &me.rank, ranks, sizeof *ranks));
        CHECK(slotcomm_size(half) == 2 && ranks[0] == me.rank % 2 + 2 && ranks[1] == me.rank % 2);
    }
    OK(slotcomm_allgather(local, &me.rank, ranks, sizeof *ranks));
    int found = 0;
    for (int rank = 0; rank < me.size; rank++)
        if (node_of(rank) == me.node)
            CHECK_EQUAL(ranks[found++], rank);
    CHECK_EQUAL(slotcomm_size(local), found);
    OK(slotcomm_leave(half));
    OK(slotcomm_barrier(me.group));
}
