/* Signals, fills, and waits on words. */
#include "tests/harness.h"

#include <string.h>

#define CONDITION(...) (&(slotcomm_condition){.slot = __VA_ARGS__})
#define SIGNAL(...) (&(slotcomm_signal){.slot = __VA_ARGS__})

static void send_with_signal(int way, slotcomm_slot *data, slotcomm_slot *source, size_t size,
                             const slotcomm_signal *signal) {
    slotcomm_request *request;
    slotcomm_piece halves[] = {{0, 0, size / 2}, {size / 2, size / 2, size - size / 2}};
    if (way == 0) {
        OK(slotcomm_put_signal(data, 0, bytes_of(source), size, signal));
    } else if (way == 1) {
        OK(slotcomm_memcpy_signal(data, 0, source, 0, size, signal));
    } else {
        OK(slotcomm_submit_signal(data, source, halves, 2, signal, &request));
        OK(slotcomm_wait(&request));
    }
}

BEHAVIOUR(signal, never_comes_before_its_data, .ranks = 2) {
    static const size_t SIZES[] = {0, 8, 4 * KIB, 100 * KIB, 3 * MIB};
    slotcomm_slot *data = share(1, 3 * MIB, SLOTCOMM_READ_WRITE), *source = new_slot(3 * MIB);
    /* A flag on the sender's own node cannot travel behind the data. */
    slotcomm_slot *flags[] = {share(1, 8, SLOTCOMM_READ_WRITE), share(0, 8, SLOTCOMM_READ_WRITE)};
    for (uint64_t turn = 0; turn < 30; turn++) {
        size_t size = SIZES[turn % COUNT_OF(SIZES)];
        if (me.rank == 0) {
            pattern_fill(bytes_of(source), size, turn);
            send_with_signal(turn % 3, data, source, size, SIGNAL(flags[turn % 2], 0, turn + 1));
        } else {
            OK(slotcomm_await(CONDITION(flags[turn % 2], 0, SLOTCOMM_EQ, turn + 1), NULL));
            CHECK(pattern_holds(bytes_of(data), size, turn));
        }
        meet();
    }
    OK(slotcomm_flush(me.session));
}

BEHAVIOUR(signal, does_not_follow_data_that_failed, .ranks = 2) {
    slotcomm_slot *data = share(1, MIB, SLOTCOMM_READ_WRITE),
                  *flag = share(1, 8, SLOTCOMM_READ_WRITE);
    if (me.rank == 1) {
        await(0);
        OK(slotcomm_release(data));
        return;
    }
    slotcomm_slot *source = new_slot(MIB);
    uint64_t delivered = 0;
    notify(1);
    while (flushed(slotcomm_memcpy_signal(data, 0, source, 0, MIB,
                                          SIGNAL(flag, 0, 1, .add = true))) == 0)
        delivered++;
    CHECK_EQUAL(read_word(flag, 0), delivered);
}

BEHAVIOUR(signal, runs_comparisons_and_quorums, .ranks = 2) {
    enum { RUN = 20000 };
    slotcomm_slot *slot = share(1, 4 * RUN, SLOTCOMM_READ_WRITE);
    if (me.rank == 1)
        return;
    slotcomm_finding found;
    size_t indices[4];
    OK(slotcomm_raise(SIGNAL(slot, 0, 5, .type = SLOTCOMM_INT32, .count = RUN)));
    OK(slotcomm_await(CONDITION(slot, 0, SLOTCOMM_EQ, 5, SLOTCOMM_INT32, RUN), &found));
    CHECK(found.met && found.count == RUN);
    OK(flushed(slotcomm_raise(SIGNAL(slot, 4, -7, true, SLOTCOMM_INT32, 2)))); /* 5, -2, -2, 5 */

    static const size_t MATCHES[] = {[SLOTCOMM_EQ] = 2, [SLOTCOMM_NE] = 2, [SLOTCOMM_LT] = 2,
                                     [SLOTCOMM_LE] = 4, [SLOTCOMM_GT] = 0, [SLOTCOMM_GE] = 2};
    for (slotcomm_comparison how = SLOTCOMM_EQ; how <= SLOTCOMM_GE; how++) {
        OK(slotcomm_poll(CONDITION(slot, 0, how, 5, SLOTCOMM_INT32, 4, SLOTCOMM_SOME), &found));
        CHECK(found.count == MATCHES[how] && found.met == (found.count > 0));
        OK(slotcomm_poll(CONDITION(slot, 0, how, 5, SLOTCOMM_INT32, 4), &found));
        CHECK_EQUAL(found.met, MATCHES[how] == 4);
    }
    OK(slotcomm_await(CONDITION(slot, 0, SLOTCOMM_GT, 5, SLOTCOMM_UINT32, 4, SLOTCOMM_ANY),
                      &found));
    CHECK(found.count == 1 && found.index == 1 && found.value == (uint32_t)-2);
    OK(slotcomm_await(CONDITION(slot, 0, SLOTCOMM_EQ, 0, SLOTCOMM_INT32, 4, SLOTCOMM_SOME,
                                .values = (int32_t[]){5, -2, 0, 5}, .skip = (int[]){1, 0, 0, 0},
                                .indices = indices),
                      &found));
    CHECK(found.count == 2 && indices[0] == 1 && indices[1] == 3 && (int64_t)found.value == -2);
    OK(slotcomm_await(
        CONDITION(slot, 0, SLOTCOMM_EQ, 9, .quorum = SLOTCOMM_ANY, .skip = (int[]){1}), &found));
    CHECK(found.met && found.index == SIZE_MAX);
    if (slotcomm_slot_data(slot))
        OK(slotcomm_await(CONDITION(slot, 6, SLOTCOMM_LT, 0, SLOTCOMM_INT16), NULL));

    OK(slotcomm_await(
        CONDITION(slot, 0, SLOTCOMM_NE, 0, SLOTCOMM_INT32, 4, .reset = SLOTCOMM_CLEAR), NULL));
    CHECK(!read_word(slot, 0) && !read_word(slot, 8) && read_word(slot, 16) == 0x500000005);
    OK(slotcomm_await(
        CONDITION(slot, 16, SLOTCOMM_GE, 2, SLOTCOMM_INT32, 2, .reset = SLOTCOMM_SUBTRACT), NULL));
    CHECK_EQUAL(read_word(slot, 16), 0x300000003);

    FAILS(slotcomm_await(CONDITION(slot), NULL), SLOTCOMM_EINVAL);
    FAILS_SAYING(slotcomm_await(CONDITION(slot, 4, SLOTCOMM_EQ), NULL), SLOTCOMM_EINVAL,
                 "misaligned");
    FAILS_SAYING(slotcomm_raise(SIGNAL(slot, .count = SIZE_MAX / 4)), SLOTCOMM_ERANGE, "overflow");
    FAILS_SAYING(slotcomm_put_signal(slot, 0, "x", 1, SIGNAL(slot, 4 * RUN)), SLOTCOMM_ERANGE,
                 "signal");
    OK(slotcomm_set_timeout(me.session, 20));
    FAILS(slotcomm_await(CONDITION(slot, 0, SLOTCOMM_NE, 0), NULL), SLOTCOMM_ETIMEDOUT);
    OK(slotcomm_set_timeout(me.session, 0));
}

BEHAVIOUR(signal, resetting_loses_none, .ranks = 4) {
    enum { EACH = 2000 };
    slotcomm_slot *slot = share(0, 16, SLOTCOMM_READ_WRITE);
    slotcomm_finding found;
    for (int i = 0; me.rank % 3 && i < EACH; i++)
        OK(slotcomm_raise(SIGNAL(slot, 0, 1, .add = true, .count = 2)));
    for (int taken = 0; me.rank == 0 && taken < 2 * EACH; taken += (int)found.value)
        OK(slotcomm_await(CONDITION(slot, 0, SLOTCOMM_NE, 0, .reset = SLOTCOMM_CLEAR), &found));
    for (int taken = 0; me.rank == 3 && taken < 2 * EACH; taken += 10)
        OK(slotcomm_await(CONDITION(slot, 8, SLOTCOMM_GE, 10, .reset = SLOTCOMM_SUBTRACT), NULL));
    OK(slotcomm_fence(me.group, 0));
    CHECK(!read_word(slot, 0) && !read_word(slot, 8));
}

BEHAVIOUR(signal, a_waiter_sleeps_until_a_signal_or_a_death, .ranks = 3) {
    exchange_new_slots(1, 8);
    slotcomm_slot *slot = looked_up(1, 0);
    meet();
    for (uint64_t value = 1; value <= 2; value++) {
        if (me.rank == 2) {
            notify(1);
            FAILS_SAYING(slotcomm_await(CONDITION(slot, 0, SLOTCOMM_EQ, value), NULL),
                         value == 1 ? 0 : SLOTCOMM_EDEAD, value == 1 ? "" : name_of(1));
        } else if (me.rank == 1) {
            await_asleep(2);
            if (value == 2)
                kill_rank(1);
            write_word(slot, 0, value);
        }
    }
}

BEHAVIOUR(signal, fill_writes_just_its_range_and_counts_once, .ranks = 2) {
    slotcomm_slot *slot = share(1, MIB, SLOTCOMM_READ_WRITE);
    for (size_t width = 1; width <= 8; width *= 2) {
        size_t count = (MIB - 16) / width;
        if (me.rank == 0)
            OK(slotcomm_fill(slot, 3, "abcdefgh", width, count));
        OK(slotcomm_fence_slot(slot, 0, 1));
        for (size_t i = 0; me.rank == 1 && i < MIB; i++)
            CHECK_EQUAL(bytes_of(slot)[i], i < 3 || i >= MIB - 13 ? 0 : 'a' + (i - 3) % width);
        meet();
    }
    FAILS(slotcomm_fill(slot, 0, "abc", 3, 1), SLOTCOMM_EINVAL);
    FAILS(slotcomm_fill(slot, 1, "ab", 2, MIB / 2), SLOTCOMM_ERANGE);
    CHECK_EQUAL(received_count(slot), 4);
}
