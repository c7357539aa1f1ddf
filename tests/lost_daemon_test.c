/* A daemon that is killed, or that falls silent as if its node were cut off. */
#include "tests/harness.h"
#include "tests/harness/footprint.h"

#include <string.h>

BEHAVIOUR(lost_daemon, ones_own_ends_every_wait_and_call, .ranks = 3, .own_daemons = true) {
    slotcomm_slot *own = exchange_new_slots(0, 8), *slot;
    meet();
    if (me.rank == 0) {
        await_asleep(1);
        await_asleep(2);
        kill_daemon(node_of(1));
        return;
    }
    notify(0);
    FAILS(me.rank == 1 ? slotcomm_fence(me.group, 0) : slotcomm_fence_slot(own, 0, 1),
          SLOTCOMM_ENODAEMON);
    FAILS(slotcomm_alloc(me.session, 8 * MIB, NULL, &slot), SLOTCOMM_ENODAEMON);
    FAILS(slotcomm_exchange(me.group, 1, NULL, 0), SLOTCOMM_ENODAEMON);
    CHECK(is_zero(bytes_of(own), 8));
}

SCENARIO(lost_daemon, ones_own_ends_a_join, .ranks = 2, .own_daemons = true, .unjoined = true) {
    if (me.rank == 0) {
        notify(1);
        FAILS(slotcomm_join(me.session, NULL, &me.group), SLOTCOMM_ENODAEMON);
    } else {
        await_asleep(0);
        kill_daemon(0);
    }
}

ACROSS_NODES(lost_daemon, ones_own_fails_the_transfers_that_it_held, .ranks_on = {1, 1},
             .own_daemons = true) {
    slotcomm_slot *target = share(1, MIB, SLOTCOMM_READ_WRITE), *own = new_slot(MIB);
    if (me.rank == 1)
        return;
    OK(try_write(target));
    stop_daemon(0);
    OK(slotcomm_memcpy(target, 0, own, 0, MIB));
    kill_daemon(0);
    FAILS(slotcomm_flush(me.session), SLOTCOMM_ENODAEMON);
    FAILS(try_write(target), SLOTCOMM_ENODAEMON);
}

/* Four ranks sleep, each in another kind of wait on node 1, when it is lost. */
static void lose_node_under_waiters(void (*lose)(int node)) {
    const char *address = daemon_of(1)->address;
    slotcomm_slot *own = exchange_new_slots(0, 8), *far = looked_up(0, me.last);
    slotcomm_token token = share_token(me.last, own, SLOTCOMM_READ);
    if (me.rank == me.last) {
        for (int rank = 0; rank < me.last; rank++)
            await_asleep(rank);
        lose(1);
        return;
    }
    OK(slotcomm_set_timeout(me.session, me.rank == 1 ? UINT64_MAX : 0)); /* so it is no standoff */
    notify(me.last);
    FAILS_SAYING(me.rank == 0   ? slotcomm_fence(me.group, 0)
                 : me.rank == 1 ? slotcomm_exchange(me.group, 1, NULL, 0)
                 : me.rank == 2 ? slotcomm_fence_slot(own, 0, 1)
                                : slotcomm_fence_slot(far, 0, 1),
                 SLOTCOMM_ENODE, address);
    FAILS_SAYING(try_write(far), SLOTCOMM_ENODE, address);
    FAILS_SAYING(slotcomm_fence(me.group, 2), SLOTCOMM_ENODE, name_of(me.last));
    if (lose == kill_daemon)
        FAILS_SAYING(slotcomm_import(me.session, &token, &far), SLOTCOMM_ENODE, address);
}

ACROSS_NODES(lost_daemon, a_killed_node_is_named, .ranks_on = {4, 1}, .own_daemons = true) {
    lose_node_under_waiters(kill_daemon);
}

ACROSS_NODES(lost_daemon, a_silent_node_is_named, .ranks_on = {4, 1}, .own_daemons = true) {
    lose_node_under_waiters(stop_daemon);
}

SCENARIO(lost_daemon, an_import_from_a_node_that_never_answers_fails, .ranks_on = {1, 1},
         .own_daemons = true, .unjoined = true) {
    slotcomm_token token = share_token(1, new_slot(8), SLOTCOMM_READ);
    if (me.rank == 1)
        return;
    stop_daemon(1);
    slotcomm_slot *slot;
    FAILS_SAYING(slotcomm_import(me.session, &token, &slot), SLOTCOMM_ENODE, daemon_of(1)->address);
    continue_daemon(1);
    OK(try_read(imported(token)));
}

ACROSS_NODES(lost_daemon, a_late_failure_is_reported_once_and_delays_no_other_node,
             .ranks_on = {1, 1, 1}, .own_daemons = true) {
    size_t size = 8 * MIB;
    slotcomm_slot *own = new_slot(size), *doomed = share(1, size, SLOTCOMM_READ_WRITE);
    slotcomm_slot *healthy = share(2, size, SLOTCOMM_READ_WRITE);
    if (me.rank != 0)
        return;
    stop_daemon(1);
    OK(slotcomm_memcpy(doomed, 0, own, 0, size));
    OK(slotcomm_put(doomed, 0, "x", 1));
    OK(slotcomm_memcpy(healthy, 0, own, 0, size));
    OK(slotcomm_put(healthy, 0, "x", 1));
    OK(slotcomm_flush_slot(healthy));

    /* That did not wait for the silent node, which has not been given up yet. */
    OK(slotcomm_set_timeout(me.session, 1));
    FAILS(slotcomm_flush_slot(doomed), SLOTCOMM_ETIMEDOUT);
    OK(slotcomm_set_timeout(me.session, 0));

    kill_daemon(1);
    FAILS_SAYING(slotcomm_flush(me.session), SLOTCOMM_ENODE, daemon_of(1)->address);
    OK(slotcomm_flush(me.session));
    FAILS_SAYING(try_write(doomed), SLOTCOMM_ENODE, daemon_of(1)->address);
    OK(try_write(healthy));
    check_idle(daemon_of(0)->pid);
    OK(slotcomm_release(doomed));
    CHECK(sent_count(own) == 1 || (daemons_use_adapter() && sent_count(own) == 2));
}

ACROSS_NODES(lost_daemon, release_reports_a_failed_transfer_in_place_of_a_flush, .ranks_on = {1, 1},
             .own_daemons = true) {
    slotcomm_slot *doomed = share(1, 8, SLOTCOMM_READ_WRITE);
    if (me.rank == 1)
        return;
    stop_daemon(1);
    OK(slotcomm_put(doomed, 0, "x", 1));
    kill_daemon(1);
    FAILS(slotcomm_release(doomed), SLOTCOMM_ENODE);
    OK(slotcomm_flush(me.session));
}

ACROSS_NODES(lost_daemon, nothing_lands_after_a_get_has_failed, .ranks_on = {1, 1},
             .own_daemons = true) {
    static char memory[4 * MIB];
    size_t size = sizeof memory;
    slotcomm_slot *far = share_pattern(1, size, 1, SLOTCOMM_READ), *own = new_slot(size);
    if (me.rank == 0) {
        OK(flushed(slotcomm_memcpy(own, 0, far, 0, size)));
        stop_daemon(1);
        OK(slotcomm_memcpy(own, 0, far, 0, size));
        OK(slotcomm_memcpy(own, 0, far, 0, 8));
        FAILS(flushed(slotcomm_get(memory, far, 0, size)), SLOTCOMM_ENODE);
        slotcomm_flush(me.session); /* if the get itself failed, the copies are still to report */
        memset(bytes_of(own), 0, size);
        memset(memory, 0, size);
        continue_daemon(1);
    } else {
        FAILS(slotcomm_fence(me.group, 0), SLOTCOMM_ENODE);
    }
    meet();
    /* Fresh traffic between the two comes after anything that was left over. */
    slotcomm_slot *fresh = share_pattern(1, size, 2, SLOTCOMM_READ), *copy = new_slot(size);
    OK(flushed(slotcomm_memcpy(copy, 0, fresh, 0, size)));
    CHECK(pattern_holds(bytes_of(copy), size, 2));
    CHECK(is_zero(bytes_of(own), size) && is_zero(memory, size));
}

ACROSS_NODES(lost_daemon, either_end_of_a_copy_between_other_nodes_fails_it, .ranks_on = {1, 1, 1},
             .own_daemons = true) {
    size_t size = 16 * MIB;
    slotcomm_slot *healthy = share(1, size, SLOTCOMM_READ_WRITE);
    slotcomm_slot *doomed = share(2, size, SLOTCOMM_READ_WRITE);
    if (me.rank == 2) {
        await_asleep(0);
        kill_daemon(2);
    } else if (me.rank == 0) {
        stop_daemon(2);
        notify(2);
        FAILS(flushed(slotcomm_memcpy(doomed, 0, healthy, 0, size)), SLOTCOMM_ENODE);
        FAILS(flushed(slotcomm_memcpy(healthy, 0, doomed, 0, size)), SLOTCOMM_ENODE);
        CHECK_EQUAL(received_count(healthy), 0);
        OK(flushed(slotcomm_memcpy(healthy, size / 2, healthy, 0, size / 2)));
    }
}
