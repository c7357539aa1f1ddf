/* Collectives whose ranks disagree, pass bad arguments, run out of time or die. */
#include "tests/harness.h"

static int sum(void *data, size_t count) {
    return slotcomm_allreduce(me.group, SLOTCOMM_IN_PLACE, data, count, SLOTCOMM_INT32,
                              SLOTCOMM_SUM);
}

static void check_group_works(slotcomm_group *group) {
    int ones = 1;
    OK(slotcomm_allreduce(group, SLOTCOMM_IN_PLACE, &ones, 1, SLOTCOMM_INT32, SLOTCOMM_SUM));
    CHECK_EQUAL(ones, slotcomm_size(group));
}

#define DIFFERS(call, words)                                                                       \
    (FAILS_SAYING(call, SLOTCOMM_EMISMATCH, words),                                                \
     CHECK_CONTAINS(slotcomm_last_error(), name_of(me.last)))

static void disagree(void) {
    bool odd = me.rank == me.last;
    size_t sizes[MOST_RANKS], expected[MOST_RANKS];
    char *data = pattern_new(4 * MIB, me.rank), *other = malloc(4 * MIB);
    for (size_t count = 4; count <= 64 * KIB; count *= 128) {
        DIFFERS(sum(data, odd ? 4 * count : count), "on the count");
        DIFFERS(slotcomm_allreduce(me.group, data, other, count,
                                   odd ? SLOTCOMM_FLOAT : SLOTCOMM_INT32, SLOTCOMM_SUM),
                "on the type");
        DIFFERS(slotcomm_scan(me.group, data, other, count, SLOTCOMM_INT32,
                              odd ? SLOTCOMM_MAX : SLOTCOMM_SUM),
                "on the operator");
        DIFFERS(slotcomm_broadcast(me.group, other, 4 * count, odd ? me.last : 0), "on the root");
        DIFFERS(odd ? slotcomm_barrier(me.group)
                    : slotcomm_alltoall(me.group, SLOTCOMM_IN_PLACE, data, 4 * count),
                "kind of collective");
        for (int rank = 0; rank < me.size; rank++) {
            sizes[rank] = count;
            expected[rank] = count - (odd && rank == 0);
        }
        FAILS_SAYING(slotcomm_alltoallv(me.group, data, sizes, NULL, other, expected, NULL),
                     SLOTCOMM_EMISMATCH, "count: rank 0 sends");
        FAILS_SAYING(sum(odd ? NULL : data, count), SLOTCOMM_EINVAL, name_of(me.last));
        CHECK(pattern_holds(data, 4 * MIB, me.rank));
        check_group_works(me.group);
    }
    FAILS_SAYING(slotcomm_broadcast(me.group, data, 1, me.size), SLOTCOMM_EINVAL,
                 "root is out of range");
    FAILS_SAYING(slotcomm_allreduce(me.group, data, other, 1, SLOTCOMM_FLOAT, SLOTCOMM_XOR),
                 SLOTCOMM_EINVAL, "cannot reduce");
    FAILS_SAYING(sum(data, SIZE_MAX / 2), SLOTCOMM_ERANGE, "overflow");
    FAILS_SAYING(slotcomm_allgather(me.group, data, other, SIZE_MAX / 2 + 1), SLOTCOMM_ERANGE,
                 "overflow");
    check_group_works(me.group);
    free(data);
    free(other);
}

SCENARIO_OF(collective_fault, disagreement_among_4, disagree, .ranks = 4)
SCENARIO_OF(collective_fault, disagreement_among_9, disagree, .ranks = 9)
SCENARIO_OF(collective_fault, disagreement_among_1_1, disagree, .ranks_on = {1, 1})
SCENARIO_OF(collective_fault, disagreement_among_2_1_3, disagree, .ranks_on = {2, 1, 3})

BEHAVIOUR(collective_fault, a_call_that_timed_out_is_taken_up_again, .ranks = 3) {
    static int numbers[100000];
    for (size_t count = 1; count <= COUNT_OF(numbers); count *= 100000) {
        numbers[count - 1] = me.rank + 1;
        if (me.rank == 0) {
            OK(slotcomm_set_timeout(me.session, 5));
            FAILS(sum(numbers, count), SLOTCOMM_ETIMEDOUT);
            FAILS_SAYING(slotcomm_barrier(me.group), SLOTCOMM_EINVAL, "repeat");
            OK(slotcomm_set_timeout(me.session, 0));
        }
        meet();
        OK(sum(numbers, count));
        CHECK_EQUAL(numbers[count - 1], 6);
    }
}

static int next_rank(uint64_t id, void *context) {
    (void)context;
    return (int)id % me.size;
}

enum work { WORK_ALLREDUCE, WORK_ALLTOALL, WORK_SPARSE };

static _Atomic size_t calls_begun;

static int keep_busy(enum work work, char *data, slotcomm_sparse *cache) {
    slotcomm_parcel parcel = {.to = me.rank + 1, .data = data, .size = MIB};
    const slotcomm_parcel *received;
    size_t count;
    calls_begun++;
    if (work == WORK_ALLREDUCE)
        return sum(data, MIB / 4);
    if (work == WORK_ALLTOALL)
        return slotcomm_alltoall(me.group, data, data + 2 * MIB, MIB / 4);
    return slotcomm_sparse_exchange(cache, &parcel, 1, next_rank, NULL, &received, &count);
}

static void work_or_kill(int thread, void *work) {
    slotcomm_sparse *cache;
    if (thread == 1) { /* from a thread, so that the death comes in the middle of a call */
        EVENTUALLY(calls_begun >= 3);
        kill_rank(me.rank);
    }
    char *data = bytes_of(new_slot(4 * MIB));
    OK(slotcomm_sparse_create(me.group, NULL, &cache));
    SOON_FAILS(keep_busy(*(enum work *)work, data, cache), SLOTCOMM_EDEAD, "rank 1");
    slotcomm_sparse_free(cache);
}

static void survive_death_in(enum work work) {
    slotcomm_group *survivors;
    slotcomm_location location;
    in_threads(me.rank == 1 ? 2 : 1, work_or_kill, &work);
    FAILS_SAYING(slotcomm_barrier(me.group), SLOTCOMM_EDEAD, "rank 1");
    OK(slotcomm_locate(me.group, 1, &location));
    CHECK(!location.is_live);
    OK(slotcomm_shrink(me.group, &survivors));
    leave_group();
    CHECK(slotcomm_size(survivors) == me.size - 1 &&
          slotcomm_rank(survivors) == me.rank - (me.rank > 1));
    check_group_works(survivors);
}

BEHAVIOUR(collective_fault, survivors_of_an_allreduce_shrink, .ranks = 3) {
    survive_death_in(WORK_ALLREDUCE);
}

BEHAVIOUR(collective_fault, survivors_of_an_alltoall_shrink, .ranks = 5) {
    survive_death_in(WORK_ALLTOALL);
}

BEHAVIOUR(collective_fault, survivors_of_a_sparse_exchange_shrink, .ranks = 3) {
    survive_death_in(WORK_SPARSE);
}

BEHAVIOUR(collective_fault, shrinking_survives_a_further_death, .ranks = 4) {
    slotcomm_group *survivors;
    if (me.rank == 3)
        kill_rank(3);
    FAILS(slotcomm_barrier(me.group), SLOTCOMM_EDEAD);
    if (me.rank == 0) { /* whose node the others have chosen to meet at */
        await_asleep(1);
        await_asleep(2);
        kill_rank(0);
    }
    notify(0);
    OK(slotcomm_shrink(me.group, &survivors));
    CHECK(slotcomm_size(survivors) == 2 && slotcomm_rank(survivors) == me.rank - 1);
    check_group_works(survivors);
}

SCENARIO(collective_fault, shrinking_leaves_a_lost_node_behind, .ranks_on = {1, 2, 1},
         .own_daemons = true) {
    slotcomm_group *survivors;
    if (me.rank == 0) {
        kill_daemon(0);
        return;
    }
    FAILS_SAYING(slotcomm_barrier(me.group), SLOTCOMM_ENODE, "rank 0");
    OK(slotcomm_shrink(me.group, &survivors));
    CHECK_EQUAL(slotcomm_size(survivors), 3);
    check_group_works(survivors);
}
