/* Forming and leaving groups. */
#include "tests/harness.h"

#include <string.h>

#define JOIN(...)                                                                                  \
    slotcomm_join(me.session, &(slotcomm_join_options)SLOTCOMM_JOIN_OPTIONS(__VA_ARGS__), &me.group)

static void check_group_works(slotcomm_group *group, int rank, int size) {
    CHECK_EQUAL(slotcomm_rank(group), rank);
    CHECK_EQUAL(slotcomm_size(group), size);
    OK(slotcomm_fence(group, 0));
}

static void forget_launcher(void) {
    unsetenv("SLOTCOMM_GROUP");
    unsetenv("SLOTCOMM_RANK");
    unsetenv("SLOTCOMM_SIZE");
    unsetenv("SLOTCOMM_RENDEZVOUS");
}

static void check_name_is_free(void) {
    meet();
    OK(JOIN());
    check_group_works(me.group, me.rank, me.size);
}

BEHAVIOUR(join, the_environment_gives_rank_and_size, .ranks = 3) {
    check_group_works(me.group, me.rank, 3);
}

BEHAVIOUR(join, options_come_before_the_environment, .ranks = 2, .unjoined = true) {
    setenv("SLOTCOMM_GROUP", name_of(me.rank), true);
    setenv("SLOTCOMM_SIZE", "7", true);
    const char *rendezvous = me.node_count > 1 ? daemon_of(1)->address : NULL;
    OK(JOIN(.name = me.group_name, .rank = 1 - me.rank, .size = 2, .rendezvous = rendezvous));
    check_group_works(me.group, 1 - me.rank, 2);
}

BEHAVIOUR(join, a_rank_option_without_a_size_does_not_count, .ranks = 2, .unjoined = true) {
    OK(JOIN(.rank = 1 - me.rank));
    check_group_works(me.group, me.rank, 2);
}

BEHAVIOUR(join, with_nothing_set_each_is_a_group_of_one, .ranks = 2, .unjoined = true) {
    forget_launcher();
    OK(slotcomm_join(me.session, NULL, &me.group));
    check_group_works(me.group, 0, 1);
    slotcomm_slot *own = new_slot(8);
    OK(slotcomm_exchange(me.group, 0, &(slotcomm_offer){.key = 5, .slot = own}, 1));
    write_word(looked_up(0, 5), 0, me.rank + 1);
    meet();
    CHECK_EQUAL(read_word(own, 0), me.rank + 1);
}

BEHAVIOUR(join, ranks_may_come_in_reverse, .ranks = 4, .unjoined = true) {
    if (me.rank < me.last)
        await_asleep(me.rank + 1);
    if (me.rank > 0)
        notify(me.rank - 1);
    OK(JOIN());
    check_group_works(me.group, me.rank, 4);
}

BEHAVIOUR(join, a_name_is_free_once_its_group_has_formed, .ranks = 2) {
    slotcomm_group *first = me.group;
    for (int round = 0; round < 20; round++) {
        OK(JOIN());
        check_group_works(me.group, me.rank, 2);
        leave_group();
    }
    check_group_works(first, me.rank, 2);
}

BEHAVIOUR(join, groups_of_different_names_form_side_by_side, .ranks = 4, .unjoined = true) {
    char name[256];
    snprintf(name, sizeof name, "%s %0247d", me.group_name, me.rank % 2);
    OK(JOIN(.name = name, .rank = me.rank / 2, .size = 2));
    slotcomm_offer offer = {.key = me.rank / 2, .slot = new_slot(8)};
    write_word(offer.slot, 0, me.rank);
    OK(slotcomm_exchange(me.group, 0, &offer, 1));
    CHECK_EQUAL(read_word(looked_up(0, 1 - offer.key), 0), me.rank ^ 2);
}

BEHAVIOUR(join, two_claims_to_one_rank_fail_both, .ranks = 2, .unjoined = true) {
    FAILS_SAYING(JOIN(.rank = 1, .size = 3), SLOTCOMM_EDUPRANK, "rank 1");
    check_name_is_free();
}

BEHAVIOUR(join, different_sizes_fail_both, .ranks = 2, .unjoined = true) {
    FAILS_SAYING(JOIN(.rank = me.rank, .size = me.rank ? 23 : 45), SLOTCOMM_EMISMATCH, "23");
    CHECK_CONTAINS(slotcomm_last_error(), "45");
    check_name_is_free();
}

BEHAVIOUR(join, giving_up_names_the_missing_ranks, .ranks = 2, .unjoined = true) {
    if (me.rank == 1) {
        FAILS_SAYING(JOIN(.rank = 0, .size = 2, .timeout_ms = 300), SLOTCOMM_ETIMEDOUT, "rank 1");
        OK(slotcomm_set_timeout(me.session, 300));
        FAILS_SAYING(JOIN(.rank = 1, .size = 2), SLOTCOMM_ETIMEDOUT, "rank 0");
        OK(slotcomm_set_timeout(me.session, 0));
    }
    check_name_is_free();
}

BEHAVIOUR(join, one_giving_up_fails_all_who_wait, .ranks = 2, .unjoined = true) {
    if (me.rank == 0)
        notify(1);
    else
        await_asleep(0);
    FAILS_SAYING(JOIN(.rank = me.rank, .size = 3, .timeout_ms = me.rank ? 500 : 0),
                 SLOTCOMM_ETIMEDOUT, "rank 2");
    check_name_is_free();
}

BEHAVIOUR(join, a_joiners_death_fails_those_who_wait, .ranks = 3, .unjoined = true) {
    slotcomm_token token = share_token(0, new_slot(8), SLOTCOMM_READ);
    if (me.rank != 1) {
        notify(1);
        FAILS_SAYING(JOIN(.rank = me.rank, .size = 3), SLOTCOMM_EDEAD, "rank 2");
        return;
    }
    await(0);
    await(2);
    /* A joiner also sleeps in the few requests that lead up to its wait. Each import passes through
     * both daemons behind one of those. */
    for (int request = 0; request < 10; request++) {
        EVENTUALLY(is_asleep(0) && is_asleep(2));
        imported(token);
    }
    kill_rank(2);
}

SCENARIO(join, senseless_options_are_refused, .unjoined = true) {
    char long_name[257] = {0};
    memset(long_name, 'a', 256);
    FAILS(JOIN(.rank = 2, .size = 2), SLOTCOMM_EINVAL);
    FAILS(JOIN(.rank = -1, .size = 2), SLOTCOMM_EINVAL);
    FAILS(JOIN(.size = -1), SLOTCOMM_EINVAL);
    FAILS(JOIN(.name = long_name, .size = 2), SLOTCOMM_EINVAL);
    FAILS(JOIN(.size = 2, .rendezvous = "127.0.0.1:99999"), SLOTCOMM_EINVAL);
    forget_launcher();
    FAILS_SAYING(JOIN(.size = 2), SLOTCOMM_EINVAL, "SLOTCOMM_GROUP");
}

SCENARIO(join, senseless_variables_are_refused_by_name, .unjoined = true) {
    static const char *const values[] = {"two", "-1", "2x", "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        setenv("SLOTCOMM_RANK", "0", true);
        setenv("SLOTCOMM_SIZE", values[i], true);
        FAILS_SAYING(JOIN(), SLOTCOMM_EINVAL, "SLOTCOMM_SIZE");
        setenv("SLOTCOMM_RANK", values[i], true);
        setenv("SLOTCOMM_SIZE", "2", true);
        FAILS_SAYING(JOIN(), SLOTCOMM_EINVAL, "SLOTCOMM_RANK");
    }
    unsetenv("SLOTCOMM_RANK");
    FAILS_SAYING(JOIN(), SLOTCOMM_EINVAL, "SLOTCOMM_RANK");
}

SCENARIO(join, it_waits_for_a_rendezvous_that_is_not_up_yet, .ranks_on = {0, 1, 1},
         .own_daemons = true, .unjoined = true) {
    if (me.rank == 0) {
        kill_daemon(0);
        FAILS_SAYING(JOIN(.timeout_ms = 100), SLOTCOMM_ETIMEDOUT, daemon_of(0)->address);
        notify(1);
    } else {
        await_asleep(0);
        restart_daemon(0);
    }
    OK(JOIN());
    check_group_works(me.group, me.rank, 2);
}

ACROSS_NODES(join, the_rendezvous_is_needed_only_until_all_have_joined, .ranks_on = {0, 1, 1},
             .own_daemons = true) {
    if (me.rank == 0)
        kill_daemon(0);
    meet();
    exchange_new_slots(0, 8);
    write_word(looked_up(0, 1 - me.rank), 0, 1);
    check_group_works(me.group, me.rank, 2);
}

BEHAVIOUR(join, leaving_completes_the_transfers_and_keeps_the_slots, .ranks = 2) {
    slotcomm_slot *own = exchange_new_slots(0, 4 * MIB), *other = looked_up(0, 1 - me.rank);
    if (me.rank == 0) {
        OK(slotcomm_memcpy(other, 0, patterned_slot(4 * MIB, 1), 0, 4 * MIB));
        leave_group();
    }
    meet();
    if (me.rank == 1) {
        CHECK(pattern_holds(bytes_of(own), 4 * MIB, 1));
        OK(try_write(other));
    }
}

static void depart_under_waiters(void (*depart)(void)) {
    if (me.rank == me.last) {
        await_asleep(0);
        depart();
        return;
    }
    if (me.rank == 0)
        notify(me.last);
    FAILS_SAYING(slotcomm_fence(me.group, 0), SLOTCOMM_ELEFT, name_of(me.last));
    FAILS_SAYING(slotcomm_exchange(me.group, 1, NULL, 0), SLOTCOMM_ELEFT, name_of(me.last));
}

BEHAVIOUR(join, calls_that_need_a_rank_that_left_name_it, .ranks = 3) {
    depart_under_waiters(leave_group);
}

BEHAVIOUR(join, closing_is_leaving_and_no_death, .ranks = 3) {
    depart_under_waiters(close_session);
}

BEHAVIOUR(join, leaving_right_after_a_collective_fails_nobody, .ranks = 5, .unjoined = true) {
    for (int round = 0; round < 30; round++) {
        OK(JOIN());
        OK(round % 2 ? slotcomm_fence(me.group, 0) : slotcomm_exchange(me.group, 0, NULL, 0));
        leave_group();
    }
}
