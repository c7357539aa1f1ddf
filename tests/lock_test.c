/* Locks. */
#include "tests/harness.h"

#define WHOLE SLOTCOMM_WHOLE_SLOT

enum { UPDATES = 150, THREADS = 2 };

static void update(int thread, void *slot) {
    for (int i = 0; i < UPDATES; i++) {
        size_t place = i % 2 ? WHOLE : 32, at = i % 2 * 16;
        bool reads = (i / 2 + thread) % 3 == 0, inherited;
        slotcomm_lock_mode mode = reads ? SLOTCOMM_SHARED : SLOTCOMM_EXCLUSIVE;
        uint64_t value = 0;
        OK(thread ? slotcomm_lock(slot, place, mode, &inherited)
                  : slotcomm_lock_and_get(slot, place, mode, &inherited, &value, at, sizeof value));
        value = 1 + (thread ? read_word(slot, at) : value);
        CHECK(!inherited && read_word(slot, at + 8) + 1 == value);
        if (!reads) {
            OK(slotcomm_put(slot, at, &value, sizeof value));
            sched_yield();
            OK(slotcomm_put(slot, at + 8, &value, sizeof value));
        }
        OK(slotcomm_unlock(slot, place));
    }
}

BEHAVIOUR(lock, keeps_threads_and_nodes_apart, .ranks = 4) {
    slotcomm_slot *slot = share(0, 40, SLOTCOMM_READ_WRITE);
    in_threads(THREADS, update, slot);
    meet();
    CHECK_EQUAL(read_word(slot, 0) + read_word(slot, 16), me.size * THREADS * UPDATES * 2 / 3);
    CHECK_EQUAL(read_word(slot, 32), 0);
}

static bool can_take(slotcomm_slot *slot, slotcomm_lock_mode mode) {
    bool taken;
    OK(slotcomm_try_lock(slot, WHOLE, mode, &taken, NULL));
    if (taken)
        OK(slotcomm_unlock(slot, WHOLE));
    return taken;
}

BEHAVIOUR(lock, readers_share_but_do_not_pass_a_waiting_writer, .ranks = 3) {
    slotcomm_slot *slot = share(0, 8, SLOTCOMM_READ_WRITE);
    if (me.rank == 0)
        OK(slotcomm_lock(slot, WHOLE, SLOTCOMM_SHARED, NULL));
    meet();
    if (me.rank == 2) {
        CHECK(can_take(slot, SLOTCOMM_SHARED) && !can_take(slot, SLOTCOMM_EXCLUSIVE));
        notify(1);
        EVENTUALLY(!can_take(slot, SLOTCOMM_SHARED));
        notify(0);
        OK(slotcomm_lock(slot, WHOLE, SLOTCOMM_SHARED, NULL));
        CHECK_EQUAL(read_word(slot, 0), 1);
    } else if (me.rank == 1) {
        await(2);
        OK(slotcomm_lock(slot, WHOLE, SLOTCOMM_EXCLUSIVE, NULL));
        OK(slotcomm_put(slot, 0, &(uint64_t){1}, 8));
    } else {
        await_asleep(2);
    }
    OK(slotcomm_unlock(slot, WHOLE));
}

/* Rank 0 owns the slot, and a waiter dies before the holder dies or unlocks. */
static void pass_on(int holder, bool holder_dies, int doomed, const int heirs[2]) {
    slotcomm_slot *slot = share(0, 8, SLOTCOMM_READ_WRITE);
    bool inherited;
    if (me.rank == holder)
        OK(slotcomm_lock(slot, WHOLE, SLOTCOMM_EXCLUSIVE, NULL));
    meet();
    if (me.rank == holder) {
        await_asleep(doomed);
        await_asleep(heirs[0]);
        await_asleep(heirs[1]);
        kill_rank(doomed);
        if (holder_dies)
            kill_rank(holder);
        OK(slotcomm_unlock(slot, WHOLE));
        return;
    }
    notify(holder);
    OK(slotcomm_lock(slot, WHOLE, SLOTCOMM_EXCLUSIVE, &inherited));
    uint64_t earlier = read_word(slot, 0);
    CHECK_EQUAL(inherited, holder_dies && earlier == 0);
    write_word(slot, 0, earlier + 1);
    OK(slotcomm_unlock(slot, WHOLE));
}

BEHAVIOUR(lock, passes_on_from_a_dead_holder_nearby, .ranks = 4) {
    pass_on(1, true, 2, (int[]){0, 3});
}

BEHAVIOUR(lock, passes_on_from_a_dead_holder_afar, .ranks = 4) {
    pass_on(3, true, 1, (int[]){0, 2});
}

BEHAVIOUR(lock, a_dead_waiter_blocks_nobody, .ranks = 4) {
    pass_on(1, false, 3, (int[]){0, 2});
}

BEHAVIOUR(lock, a_death_that_nobody_waited_for_is_told_once, .ranks = 2) {
    slotcomm_slot *slot = share(0, 8, SLOTCOMM_READ_WRITE);
    bool taken, inherited;
    if (me.rank == 1)
        OK(slotcomm_lock(slot, 0, SLOTCOMM_EXCLUSIVE, NULL));
    meet();
    if (me.rank == 1)
        return;
    kill_rank(1);
    for (int turn = 0; turn < 2; turn++) {
        EVENTUALLY(slotcomm_try_lock(slot, 0, SLOTCOMM_SHARED, &taken, &inherited) || taken);
        CHECK(taken && inherited == !turn);
        OK(slotcomm_unlock(slot, 0));
    }
}

static void check_next_holder(slotcomm_slot *slot, size_t place, bool expects_to_inherit) {
    bool inherited;
    OK(slotcomm_lock(slot, place, SLOTCOMM_EXCLUSIVE, &inherited));
    CHECK_EQUAL(inherited, expects_to_inherit);
    OK(slotcomm_unlock(slot, place));
}

/* The first lock has a waiter. The last was given back, and taken again through another handle. */
BEHAVIOUR(lock, passes_on_when_its_handle_is_released, .ranks = 2) {
    slotcomm_slot *own = new_slot(32);
    slotcomm_token token = share_token(0, own, SLOTCOMM_READ_WRITE);
    bool taken;
    if (me.rank == 1) {
        slotcomm_slot *slot = imported(token), *other = imported(token);
        OK(slotcomm_lock(slot, 24, SLOTCOMM_EXCLUSIVE, NULL));
        OK(slotcomm_unlock(other, 24));
        OK(slotcomm_lock(other, 24, SLOTCOMM_EXCLUSIVE, NULL));
        OK(slotcomm_lock(slot, WHOLE, SLOTCOMM_EXCLUSIVE, NULL));
        OK(slotcomm_try_lock(slot, 0, SLOTCOMM_SHARED, &taken, NULL));
        OK(slotcomm_lock_and_get(slot, 8, SLOTCOMM_EXCLUSIVE, NULL, &(char){0}, 0, 1));
        check_next_holder(slot, 16, false);
        notify(0);
        await_asleep(0);
        OK(slotcomm_release(slot));
        return;
    }
    await(1);
    notify(1);
    check_next_holder(own, WHOLE, true);
    check_next_holder(own, 0, true);
    check_next_holder(own, 8, true);
    check_next_holder(own, 16, false);
    OK(slotcomm_try_lock(own, 24, SLOTCOMM_EXCLUSIVE, &taken, NULL));
    CHECK(!taken);
}

BEHAVIOUR(lock, passes_on_from_a_handle_whose_token_was_revoked, .ranks = 2) {
    slotcomm_slot *own = new_slot(8);
    slotcomm_token token = share_token(0, own, SLOTCOMM_READ_WRITE);
    if (me.rank == 1) {
        slotcomm_slot *slot = imported(token);
        OK(slotcomm_lock(slot, 0, SLOTCOMM_EXCLUSIVE, NULL));
        notify(0);
        await(0);
        FAILS(slotcomm_unlock(slot, 0), SLOTCOMM_ESTALE);
        OK(slotcomm_release(slot));
        return;
    }
    await(1);
    OK(slotcomm_revoke(own, &token));
    notify(1);
    check_next_holder(own, 0, true);
}

BEHAVIOUR(lock, bad_input_time_limits_and_a_dead_owner, .ranks = 2) {
    slotcomm_slot *slot = share(1, 16, SLOTCOMM_READ_WRITE), *fixed = share(1, 8, SLOTCOMM_READ);
    if (me.rank == 1) {
        OK(slotcomm_lock(slot, WHOLE, SLOTCOMM_EXCLUSIVE, NULL));
        meet();
        await(0);
        OK(slotcomm_unlock(slot, WHOLE));
        OK(slotcomm_lock(slot, WHOLE, SLOTCOMM_EXCLUSIVE, NULL));
        notify(0);
        await_asleep(0);
        kill_rank(1);
    }
    meet();
    write_word(slot, 8, 12345);
    FAILS_SAYING(slotcomm_unlock(slot, WHOLE), SLOTCOMM_EINVAL, "does not hold");
    FAILS_SAYING(slotcomm_unlock(slot, 8), SLOTCOMM_EINVAL, "does not hold");
    CHECK_EQUAL(read_word(slot, 8), 12345);
    FAILS_SAYING(slotcomm_lock(slot, 4, SLOTCOMM_SHARED, NULL), SLOTCOMM_EINVAL, "misaligned");
    FAILS(slotcomm_lock(slot, 16, SLOTCOMM_SHARED, NULL), SLOTCOMM_ERANGE);
    FAILS(slotcomm_lock(slot, 0, 0, NULL), SLOTCOMM_EINVAL);
    FAILS(slotcomm_lock(wrapped_slot(&slot, 8), WHOLE, SLOTCOMM_SHARED, NULL), SLOTCOMM_EWRAPPED);
    FAILS(slotcomm_lock(fixed, WHOLE, SLOTCOMM_EXCLUSIVE, NULL), SLOTCOMM_EREADONLY);
    OK(slotcomm_lock(fixed, WHOLE, SLOTCOMM_SHARED, NULL));
    FAILS_SAYING(slotcomm_lock(fixed, WHOLE, SLOTCOMM_SHARED, NULL), SLOTCOMM_EINVAL, "already");
    OK(slotcomm_unlock(fixed, WHOLE));

    OK(slotcomm_set_timeout(me.session, 20));
    FAILS(slotcomm_lock(slot, WHOLE, SLOTCOMM_EXCLUSIVE, NULL), SLOTCOMM_ETIMEDOUT);
    OK(slotcomm_set_timeout(me.session, 0));
    notify(1);
    await(1);
    notify(1);
    FAILS_SAYING(slotcomm_lock(slot, WHOLE, SLOTCOMM_EXCLUSIVE, NULL), SLOTCOMM_EDEAD, name_of(1));
}

SCENARIO(lock, passes_on_from_a_lost_node, .ranks = 2, .nodes = 2, .own_daemons = true) {
    slotcomm_slot *slot = share(0, 8, SLOTCOMM_READ_WRITE);
    bool inherited;
    if (me.rank == 1)
        OK(slotcomm_lock(slot, WHOLE, SLOTCOMM_EXCLUSIVE, NULL));
    meet();
    if (me.rank == 1) {
        await_asleep(0);
        kill_daemon(1);
        return;
    }
    notify(1);
    OK(slotcomm_lock(slot, WHOLE, SLOTCOMM_EXCLUSIVE, &inherited));
    CHECK(inherited);
}

SCENARIO(lock, another_user_has_the_whole_toolkit_through_the_daemon, .ranks = 2,
         .needs_root = true) {
    slotcomm_slot *slot = me.rank == 0 ? new_slot(32) : NULL;
    slotcomm_token token = share_token(0, slot, SLOTCOMM_READ_WRITE);
    slotcomm_pattern *pattern;
    if (me.rank == 0) {
        OK(slotcomm_lock(slot, WHOLE, SLOTCOMM_EXCLUSIVE, NULL));
        notify(1);
        await_asleep(1);
        write_word(slot, 8, 1);
        OK(slotcomm_unlock(slot, WHOLE));
        OK(slotcomm_await(&(slotcomm_condition){.slot = slot, 0, SLOTCOMM_EQ, 1}, NULL));
        CHECK_EQUAL(read_word(slot, 8), 6);
        return;
    }
    become_user(65534);
    slot = imported(token);
    CHECK(!slotcomm_slot_data(slot));
    OK(slotcomm_pattern_list(me.session, 8, (uint32_t[]){1, 1}, 4, 2, &pattern));
    await(0);
    notify(0);
    OK(slotcomm_lock(slot, WHOLE, SLOTCOMM_EXCLUSIVE, NULL));
    OK(slotcomm_accumulate_indexed(slot, 0, pattern, (uint64_t[]){2, 3}, 16, NULL, SLOTCOMM_UINT64,
                                   SLOTCOMM_PRODUCT));
    OK(slotcomm_raise(&(slotcomm_signal){.slot = slot, .value = 1}));
    OK(slotcomm_unlock(slot, WHOLE));
}
