/* Killed and stopped processes: no wait outlasts them, and each error names them. */
#include "tests/harness.h"

static void check_group_failed(int dead_rank) {
    FAILS_SAYING(slotcomm_fence(me.group, 0), SLOTCOMM_EDEAD, name_of(dead_rank));
    FAILS_SAYING(slotcomm_exchange(me.group, 1, NULL, 0), SLOTCOMM_EDEAD, name_of(dead_rank));
    FAILS_SAYING(slotcomm_fence(me.group, 2), SLOTCOMM_EDEAD, name_of(dead_rank));
}

/* The victim dies once all others sleep in the call that they make next. */
static void die_under_waiters(int victim) {
    if (me.rank != victim) {
        notify(victim);
        return;
    }
    for (int rank = 0; rank < me.size; rank++)
        if (rank != victim)
            await_asleep(rank);
    kill_rank(victim);
}

/* Of three ranks, the last has died. */
static void go_on_as_two(void) {
    slotcomm_group *survivors;
    check_group_failed(2);
    OK(slotcomm_shrink(me.group, &survivors));
    slotcomm_leave(me.group);
    me.group = survivors;
    CHECK(slotcomm_size(me.group) == 2 && slotcomm_rank(me.group) == me.rank);
    exchange_new_slots(0, 8);
    OK(try_write(looked_up(0, 1 - me.rank)));
    OK(slotcomm_fence(me.group, 0));
}

BEHAVIOUR(death, ends_a_fence_and_the_survivors_form_a_smaller_group, .ranks = 3) {
    die_under_waiters(2);
    go_on_as_two();
}

BEHAVIOUR(death, of_the_first_rank_ends_an_exchange, .ranks = 4) {
    slotcomm_offer offer = {.key = me.rank, .slot = new_slot(8)};
    die_under_waiters(0);
    FAILS_SAYING(slotcomm_exchange(me.group, 0, &offer, 1), SLOTCOMM_EDEAD, "rank 0");
}

ACROSS_NODES(death, is_known_on_nodes_that_never_talked_to_it, .ranks_on = {2, 2, 1}) {
    die_under_waiters(4);
    check_group_failed(4);
}

/* The victim comes last and dies at once, while the others are still waking up. */
BEHAVIOUR(death, does_not_undo_a_completed_fence, .ranks = 6) {
    OK(slotcomm_fence(me.group, 0));
    if (me.rank != me.last)
        notify(me.last);
    for (int rank = 0; rank < me.last && me.rank == me.last; rank++)
        await_asleep(rank);
    OK(slotcomm_fence(me.group, 0));
    if (me.rank == me.last)
        kill_rank(me.last);
    check_group_failed(me.last);
}

BEHAVIOUR(death, of_the_owner_ends_its_handles_and_tokens, .ranks = 2) {
    slotcomm_token token = share_token(1, new_slot(MIB), SLOTCOMM_READ_WRITE);
    slotcomm_slot *slot = imported(token), *again;
    die_under_waiters(1);
    FAILS(slotcomm_fence_slot(slot, 0, 1), SLOTCOMM_EDEAD);
    FAILS(try_write(slot), SLOTCOMM_EDEAD);
    FAILS(try_read(slot), SLOTCOMM_EDEAD);
    FAILS(slotcomm_import(me.session, &token, &again), SLOTCOMM_ESTALE);
    OK(slotcomm_release(slot));
    OK(slotcomm_flush(me.session));
}

BEHAVIOUR(death, of_the_target_ends_large_copies_by_its_name, .ranks = 3) {
    size_t size = 8 * MIB;
    slotcomm_slot *own = exchange_new_slots(0, size), *victim = looked_up(0, 2);
    if (me.rank == 2) {
        OK(slotcomm_fence_slot(own, 1, 1));
        await(0);
        await(1);
        kill_rank(2);
    }
    notify(2);
    SOON_FAILS(flushed(me.rank == 0 ? slotcomm_memcpy(victim, 0, own, 0, size)
                                    : slotcomm_memcpy(own, 0, victim, 0, size)),
               SLOTCOMM_EDEAD, "rank 2");
    OK(try_write(looked_up(0, 1 - me.rank)));
    go_on_as_two();
}

BEHAVIOUR(death, of_a_rank_that_could_write_ends_fence_slot, .ranks = 2) {
    slotcomm_slot *own = exchange_new_slots(0, 8);
    die_under_waiters(1); /* it has not even looked the slot up */
    FAILS_SAYING(slotcomm_fence_slot(own, 0, 1), SLOTCOMM_EDEAD, "rank 1");
}

BEHAVIOUR(death, of_an_importer_that_could_write_ends_fence_slot, .ranks = 2, .unjoined = true) {
    slotcomm_slot *slot = share(0, 8, SLOTCOMM_READ_WRITE);
    die_under_waiters(1);
    FAILS(slotcomm_fence_slot(slot, 0, 1), SLOTCOMM_EDEAD);
}

BEHAVIOUR(death, of_a_mere_reader_does_not_end_fence_slot, .ranks = 3) {
    slotcomm_slot *own = new_slot(8);
    slotcomm_token for_reader = share_token(0, own, SLOTCOMM_READ);
    slotcomm_token for_writer = share_token(0, own, SLOTCOMM_READ_WRITE);
    if (me.rank == 2) {
        imported(for_reader);
        kill_rank(2);
    }
    FAILS(slotcomm_fence(me.group, 0), SLOTCOMM_EDEAD);
    if (me.rank == 0) {
        notify(1);
        OK(slotcomm_fence_slot(own, 0, 1));
    } else {
        await_asleep(0);
        OK(try_write(imported(for_writer)));
    }
}

BEHAVIOUR(death, does_not_undo_a_delivered_write, .ranks = 2) {
    slotcomm_slot *own = exchange_new_slots(0, 8);
    if (me.rank == 1) {
        write_word(looked_up(0, 0), 0, 42);
        kill_rank(1);
    }
    check_group_failed(1);
    OK(slotcomm_fence_slot(own, 0, 1));
    CHECK_EQUAL(read_word(own, 0), 42);
    FAILS(slotcomm_fence_slot(own, 0, 1), SLOTCOMM_EDEAD);
}

BEHAVIOUR(death, after_leaving_is_none_to_the_group, .ranks = 2) {
    slotcomm_slot *slot = share(1, 8, SLOTCOMM_READ);
    if (me.rank == 1) {
        leave_group();
        kill_rank(1);
    }
    SOON_FAILS(try_read(slot), SLOTCOMM_EDEAD, "");
    FAILS_SAYING(slotcomm_fence(me.group, 0), SLOTCOMM_ELEFT, "rank 1");
}

/* Silence is no death. The wait is longer than the five seconds that a silent node is given. */
SCENARIO(death, a_stopped_process_is_alive, .ranks_on = {1, 2}) {
    slotcomm_slot *slot = share(2, 8, SLOTCOMM_READ_WRITE);
    if (me.rank == 0) {
        stop_rank(2);
        OK(slotcomm_set_timeout(me.session, 5500));
        FAILS(slotcomm_fence(me.group, 0), SLOTCOMM_ETIMEDOUT);
        OK(slotcomm_set_timeout(me.session, 0));
        write_word(slot, 0, 42);
        notify(1);
        await(1);
        continue_rank(2);
    } else if (me.rank == 1) {
        await(0);
        OK(try_write(imported(token_of(new_slot(8), SLOTCOMM_READ_WRITE))));
        notify(0);
    }
    meet();
    OK(slotcomm_fence(me.group, 0));
    CHECK_EQUAL(read_word(slot, 0), 42);
    OK(try_write(share(2, 8, SLOTCOMM_READ_WRITE)));
}
