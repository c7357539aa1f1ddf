/* A slot's sent and received counts, and fence_slot, which waits for them. */
#include "tests/harness.h"

static void check_not_reached(slotcomm_slot *slot, uint64_t sent, uint64_t received) {
    OK(slotcomm_set_timeout(me.session, 20));
    FAILS(slotcomm_fence_slot(slot, sent, received), SLOTCOMM_ETIMEDOUT);
    OK(slotcomm_set_timeout(me.session, 0));
}

BEHAVIOUR(counts, each_transfer_counts_once_at_either_end, .ranks = 2) {
    static const size_t sizes[] = {0, 8, 40 * KIB, 6 * MIB};
    static char memory[6 * MIB];
    slotcomm_slot *far = share(1, sizeof memory, SLOTCOMM_READ_WRITE);
    slotcomm_slot *near[] = {new_slot(sizeof memory), wrapped_slot(memory, sizeof memory)};
    for (size_t i = 0; i < COUNT_OF(sizes) && me.rank == 0; i++) {
        for (size_t kind = 0; kind < COUNT_OF(near); kind++) {
            OK(flushed(slotcomm_memcpy(far, 0, near[kind], 0, sizes[i])));
            CHECK(sent_count(near[kind]) == i + 1 && received_count(near[kind]) == i);
            OK(flushed(slotcomm_memcpy(near[kind], 0, far, 0, sizes[i])));
            CHECK(sent_count(near[kind]) == i + 1 && received_count(near[kind]) == i + 1);
        }
        OK(flushed(slotcomm_put(far, 0, memory, sizes[i])));
        OK(flushed(slotcomm_get(memory, far, 0, sizes[i])));
    }
    meet();
    CHECK_EQUAL(received_count(far), 3 * COUNT_OF(sizes));
    CHECK_EQUAL(sent_count(far), 3 * COUNT_OF(sizes));
}

BEHAVIOUR(counts, a_copy_within_a_slot_counts_both_ways, .ranks = 2) {
    slotcomm_slot *slot = share_pattern(1, 16, 1, SLOTCOMM_READ_WRITE);
    if (me.rank == 0)
        OK(flushed(slotcomm_memcpy(slot, 8, slot, 0, 8)));
    meet();
    uint64_t sent, received;
    OK(slotcomm_slot_counts(slot, &sent, &received));
    CHECK(sent == 1 && received == 1);
    OK(slotcomm_slot_counts(slot, NULL, NULL));
}

BEHAVIOUR(counts, all_handles_share_them_and_they_outlast_the_writers, .ranks = 4) {
    enum { PUTS = 5000 };
    slotcomm_slot *own = new_slot(8);
    slotcomm_token token = share_token(me.last, own, SLOTCOMM_READ_WRITE);
    slotcomm_slot *slot = imported(token);
    for (int i = 0; i < PUTS; i++)
        OK(slotcomm_put(slot, 0, "x", 1));
    OK(slotcomm_release(slot));
    if (me.rank == 1)
        close_session();
    meet();
    if (me.session)
        CHECK_EQUAL(received_count(me.rank == me.last ? own : imported(token)), PUTS * me.size);
}

BEHAVIOUR(counts, a_transfer_is_visible_before_it_counts, .ranks = 2) {
    slotcomm_slot *own = exchange_new_slots(0, MIB), *other = looked_up(0, 1 - me.rank);
    slotcomm_slot *source = new_slot(MIB);
    for (size_t round = 0; round < 84; round++) {
        size_t size = (size_t)1 << round % 21;
        if ((int)round % 2 == me.rank) {
            OK(slotcomm_flush_local(me.session, source));
            pattern_fill(bytes_of(source), size, round);
            OK(slotcomm_memcpy(other, 0, source, 0, size));
        } else {
            OK(slotcomm_fence_slot(own, 0, 1));
            CHECK(pattern_holds(bytes_of(own), size, round));
        }
    }
}

BEHAVIOUR(counts, a_surplus_carries_over, .ranks = 2) {
    slotcomm_slot *slot = share(1, 8, SLOTCOMM_READ_WRITE);
    for (int i = 0; i < 3 && me.rank == 0; i++)
        OK(try_write(slot));
    meet();
    OK(slotcomm_fence_slot(slot, 0, 0));
    OK(slotcomm_fence_slot(slot, 0, 1));
    OK(slotcomm_fence_slot(slot, 0, 2));
    check_not_reached(slot, 0, 1);
}

BEHAVIOUR(counts, marks_advance_only_on_success, .ranks = 2) {
    slotcomm_slot *slot = share(1, 8, SLOTCOMM_READ_WRITE);
    if (me.rank == 0)
        OK(try_write(slot));
    meet();
    check_not_reached(slot, 1, 1);
    meet();
    if (me.rank == 0)
        OK(try_read(slot));
    OK(slotcomm_fence_slot(slot, 1, 1));
}

BEHAVIOUR(counts, each_handle_has_marks_of_its_own, .ranks = 2) {
    slotcomm_token token = share_token(1, new_slot(8), SLOTCOMM_READ_WRITE);
    slotcomm_slot *early = imported(token);
    OK(try_write(early));
    OK(slotcomm_fence_slot(early, 0, 2));
    slotcomm_slot *late = imported(token);
    OK(slotcomm_fence_slot(late, 0, 2));
    check_not_reached(late, 0, 1);
}

SCENARIO(counts, a_mark_that_would_overflow_is_never_reached) {
    slotcomm_slot *slot = new_slot(8);
    OK(try_write(slot));
    OK(slotcomm_fence_slot(slot, 0, 1));
    OK(slotcomm_set_timeout(me.session, 20));
    CHECK(slotcomm_fence_slot(slot, 0, UINT64_MAX) != 0);
}

/* The waiter falls asleep first. Rank 1 owns the slot, and the other rank makes the transfer. */
static void wake_by_count(int waiter, bool by_reading) {
    slotcomm_slot *slot = share(1, 8, SLOTCOMM_READ_WRITE);
    if (me.rank == waiter) {
        notify(1 - waiter);
        OK(slotcomm_fence_slot(slot, by_reading, !by_reading));
    } else {
        await_asleep(waiter);
        OK(by_reading ? try_read(slot) : try_write(slot));
    }
}

BEHAVIOUR(counts, a_sleeper_is_woken_by_a_read_or_a_write, .ranks = 2) {
    for (int round = 0; round < 4; round++)
        wake_by_count(round / 2, round % 2);
}

BEHAVIOUR(counts, fence_slot_completes_the_callers_own_transfers, .ranks = 2) {
    static char memory[6 * MIB];
    slotcomm_slot *far = share_pattern(1, sizeof memory, 1, SLOTCOMM_READ);
    slotcomm_slot *near = wrapped_slot(memory, sizeof memory);
    OK(slotcomm_memcpy(near, 0, far, 0, sizeof memory));
    OK(slotcomm_fence_slot(near, 0, 1));
    CHECK(pattern_holds(memory, sizeof memory, 1));
}

BEHAVIOUR(counts, the_owners_release_ends_an_importers_wait, .ranks = 2) {
    slotcomm_slot *slot = share(1, 8, SLOTCOMM_READ);
    if (me.rank == 0) {
        notify(1);
        FAILS(slotcomm_fence_slot(slot, 0, 1), SLOTCOMM_ESTALE);
    } else {
        await_asleep(0);
        OK(slotcomm_release(slot));
    }
}
