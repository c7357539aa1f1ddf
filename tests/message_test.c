/* Messages between ranks. */
#include "tests/harness.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Around each change of protocol. */
static const size_t SIZES[] = {
    0, 1, 8, 4097, 32 * KIB - 64, 32 * KIB + 1, 128 * KIB, 128 * KIB + 1, 3 * MIB + 5};

BEHAVIOUR(message, arrives_from_and_into_any_memory, .ranks = 2) {
    size_t room = 4 * MIB;
    char *buffers[] = {malloc(room), bytes_of(new_slot(room))};
    for (size_t i = 0; i < 4 * COUNT_OF(SIZES); i++) {
        size_t size = SIZES[i / 4];
        char *buffer = buffers[i >> me.rank & 1] + 3;
        slotcomm_status status;
        if (me.rank == 0) {
            pattern_fill(buffer, size, i);
            OK(slotcomm_send(me.group, 1, i, buffer, size));
            memset(buffer, 0, size);
        } else {
            buffer[size] = 0;
            OK(slotcomm_receive(me.group, 0, i, buffer, size + 1, &status));
            CHECK(status.source == 0 && status.tag == i && status.size == size);
            CHECK(pattern_holds(buffer, size, i) && buffer[size] == 0);
        }
    }
    free(buffers[0]);
}

BEHAVIOUR(message, keeps_order_and_matches_tags_in_any_order, .ranks = 2) {
    enum { COUNT = 2 * COUNT_OF(SIZES) };
    slotcomm_request *requests[COUNT];
    char *data[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        data[i] = i % 3 ? pattern_new(SIZES[i / 2], me.rank ? 99 : i)
                        : bytes_of(patterned_slot(SIZES[i / 2], me.rank ? 99 : i));
    for (size_t i = 0; me.rank == 0 && i < COUNT; i++)
        OK(slotcomm_start_send(me.group, 1, i % 2, data[i], SIZES[i / 2], &requests[i]));
    for (size_t i = 0; me.rank == 0 && i < COUNT; i++)
        OK(slotcomm_wait(&requests[i]));
    for (size_t n = 0; me.rank == 1 && n < COUNT; n++) { /* all odd ones first */
        size_t i = n < COUNT / 2 ? 2 * n + 1 : 2 * n - COUNT;
        OK(slotcomm_receive(me.group, 0, i % 2 ? 1 : SLOTCOMM_ANY_TAG, data[i], SIZES[i / 2],
                            NULL));
        CHECK(pattern_holds(data[i], SIZES[i / 2], i));
    }
    for (size_t i = 0; i < COUNT; i++)
        if (i % 3)
            free(data[i]);
}

BEHAVIOUR(message, comes_from_any_source_and_can_be_probed, .ranks = 4) {
    int value = me.rank, sum = 0;
    bool found = true;
    slotcomm_status probed, status;
    OK(slotcomm_probe(me.group, SLOTCOMM_ANY_SOURCE, SLOTCOMM_ANY_TAG, &found, NULL));
    CHECK(!found);
    meet();
    OK(slotcomm_send(me.group, 0, 10 + me.rank, &value, sizeof value));
    for (int i = 0; me.rank == 0 && i < me.size; i++) {
        if (i % 2)
            OK(slotcomm_probe(me.group, SLOTCOMM_ANY_SOURCE, SLOTCOMM_ANY_TAG, NULL, &probed));
        else
            EVENTUALLY(
                slotcomm_probe(me.group, SLOTCOMM_ANY_SOURCE, SLOTCOMM_ANY_TAG, &found, &probed) ||
                found);
        OK(slotcomm_receive(me.group, SLOTCOMM_ANY_SOURCE, SLOTCOMM_ANY_TAG, &value, sizeof value,
                            &status));
        CHECK(status.source == value && status.tag == 10U + value);
        CHECK(probed.source == value && probed.tag == status.tag && probed.size == sizeof value);
        sum += value;
    }
    CHECK_EQUAL(sum, me.rank == 0 ? 6 : 0);
}

BEHAVIOUR(message, goes_round_a_ring_at_once, .ranks = 3) {
    int from = (me.rank + me.last) % me.size;
    char *out = pattern_new(MIB, me.rank), *in = malloc(MIB);
    OK(slotcomm_send_receive(me.group, 5, (me.rank + 1) % me.size, out, MIB, from, in, MIB, NULL));
    CHECK(pattern_holds(in, MIB, from));
    OK(slotcomm_send_receive(me.group, 5, me.rank, out, MIB, me.rank, in, MIB, NULL));
    CHECK(pattern_holds(in, MIB, me.rank));
    free(out);
    free(in);
}

BEHAVIOUR(message, a_request_advances_while_its_rank_waits_for_something_else, .ranks = 2) {
    char *data = pattern_new(2 * MIB, me.rank);
    slotcomm_slot *flag = share(0, 8, SLOTCOMM_READ_WRITE);
    slotcomm_request *request;
    if (me.rank == 0) {
        OK(slotcomm_start_send(me.group, 1, 0, data, 2 * MIB, &request));
        notify(1);
        OK(slotcomm_fence_slot(flag, 0, 1));
        OK(slotcomm_wait(&request));
    } else {
        await_asleep(0);
        OK(slotcomm_start_receive(me.group, 0, 0, data, 2 * MIB, NULL, &request));
        bool done = false;
        EVENTUALLY(slotcomm_test(&request, &done) || done);
        CHECK(done && pattern_holds(data, 2 * MIB, 0));
        write_word(flag, 0, 1);
    }
    free(data);
}

/* Both pass through the thread's lane and its stage, and the put's waits drive the receive. */
ACROSS_NODES(message, a_receive_and_a_put_from_the_heap_do_not_mix, .ranks = 2, .nodes = 2) {
    enum { SIZE = 24 * MIB, MESSAGES = 8, PART = SIZE / MESSAGES };
    slotcomm_slot *target = share(1, SIZE, SLOTCOMM_READ_WRITE);
    char *heap = pattern_new(SIZE, 1), *owned = bytes_of(patterned_slot(PART, 2)),
         *in = malloc(SIZE);
    slotcomm_request *requests[MESSAGES];
    for (size_t i = 0; me.rank == 0 && i < MESSAGES; i++)
        OK(slotcomm_start_receive(me.group, 1, 0, in + i * PART, PART, NULL, &requests[i]));
    meet();
    if (me.rank == 0)
        OK(slotcomm_put(target, 0, heap, SIZE));
    for (size_t i = 0; i < MESSAGES; i++) {
        OK(me.rank ? slotcomm_send(me.group, 0, 0, owned, PART) : slotcomm_wait(&requests[i]));
        CHECK(me.rank || pattern_holds(in + i * PART, PART, 2));
    }
    OK(slotcomm_fence(me.group, 0));
    CHECK(!me.rank || pattern_holds(bytes_of(target), SIZE, 1));
    free(heap);
    free(in);
}

BEHAVIOUR(message, a_sender_that_runs_ahead_is_held_back, .ranks = 2) {
    uint64_t block[128] = {0}, sent = 0;
    if (me.rank == 0) {
        OK(slotcomm_set_timeout(me.session, 100));
        int code;
        do
            block[0] = sent++;
        while (!(code = slotcomm_send(me.group, 1, 0, block, sizeof block)) && sent < 10000);
        FAILS_SAYING(code, SLOTCOMM_ETIMEDOUT, "still be delivered");
        CHECK(sent * sizeof block < MIB);
        block[0] = 0;
        OK(slotcomm_set_timeout(me.session, 0));
        OK(slotcomm_send(me.group, 1, 1, &sent, sizeof sent));
    } else {
        OK(slotcomm_receive(me.group, 0, 1, &sent, sizeof sent, NULL));
        for (uint64_t i = 0; i < sent; i++) {
            OK(slotcomm_receive(me.group, 0, 0, block, sizeof block, NULL));
            CHECK_EQUAL(block[0], i);
        }
    }
    OK(slotcomm_barrier(me.group));
}

BEHAVIOUR(message, bad_input_loses_nothing, .ranks = 2) {
    char *data = pattern_new(MIB, me.rank);
    slotcomm_status status;
    FAILS_SAYING(slotcomm_send(me.group, 2, 0, data, 1), SLOTCOMM_EINVAL, "no rank 2");
    FAILS_SAYING(slotcomm_receive(me.group, -2, 0, data, 1, NULL), SLOTCOMM_EINVAL, "no rank -2");
    FAILS(slotcomm_send(me.group, 0, SLOTCOMM_ANY_TAG, data, 1), SLOTCOMM_EINVAL);
    FAILS(slotcomm_send(me.group, 0, 0, NULL, 1), SLOTCOMM_EINVAL);
    OK(slotcomm_set_timeout(me.session, 5));
    FAILS(slotcomm_receive(me.group, 0, 7, data, MIB, NULL), SLOTCOMM_ETIMEDOUT);
    OK(slotcomm_set_timeout(me.session, 0));
    meet();
    for (size_t size = 16; size <= MIB; size *= 256) {
        if (me.rank == 0) {
            OK(slotcomm_send(me.group, 1, 7, data, size));
            continue;
        }
        pattern_fill(data, size, 1);
        FAILS_SAYING(slotcomm_receive(me.group, 0, 7, data, size - 1, &status), SLOTCOMM_ERANGE,
                     "from rank 0");
        CHECK(status.size == size && pattern_holds(data, size, 1));
        OK(slotcomm_receive(me.group, 0, 7, data, size, NULL));
        CHECK(pattern_holds(data, size, 0));
    }
    free(data);
}

BEHAVIOUR(message, what_was_sent_wins_over_a_death, .ranks = 3) {
    int value = 42;
    if (me.rank == 2) {
        OK(slotcomm_send(me.group, 0, 0, &value, sizeof value));
        await_asleep(1);
        kill_rank(2);
    } else if (me.rank == 1) {
        notify(2);
        FAILS_SAYING(slotcomm_receive(me.group, SLOTCOMM_ANY_SOURCE, 0, &value, sizeof value, NULL),
                     SLOTCOMM_EDEAD, "rank 2");
        notify(0);
    } else {
        await(1);
        value = 0;
        OK(slotcomm_receive(me.group, 2, 0, &value, sizeof value, NULL));
        CHECK_EQUAL(value, 42);
        FAILS_SAYING(slotcomm_receive(me.group, 2, 0, &value, sizeof value, NULL), SLOTCOMM_EDEAD,
                     "rank 2");
        FAILS_SAYING(slotcomm_send(me.group, 1, 0, &value, sizeof value), SLOTCOMM_EDEAD, "rank 2");
    }
}

BEHAVIOUR(message, a_rank_that_left_fails_only_those_who_need_it, .ranks = 3) {
    int value = 0;
    if (me.rank == 2) {
        OK(slotcomm_send(me.group, 0, 0, &me.rank, sizeof me.rank));
        leave_group();
        return;
    }
    FAILS_SAYING(slotcomm_receive(me.group, 2, 1, &value, sizeof value, NULL), SLOTCOMM_ELEFT,
                 "rank 2");
    OK(slotcomm_send_receive(me.group, 0, !me.rank, &me.rank, sizeof me.rank, !me.rank, &value,
                             sizeof value, NULL));
    CHECK_EQUAL(value, !me.rank);
    if (me.rank == 0)
        OK(slotcomm_receive(me.group, 2, 0, &value, sizeof value, NULL));
    CHECK_EQUAL(value, me.rank == 0 ? 2 : 0);
}

/* One small file mapped over and over stands for memory that the test need not have. */
static char *map_repeating(size_t size, size_t period) {
    int file = memfd_create("repeating", 0);
    char *memory = mmap(NULL, size + period, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED && ftruncate(file, (off_t)period) == 0);
    for (size_t at = 0; at < size; at += period)
        REQUIRE(mmap(memory + at, period, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file,
                     0) != MAP_FAILED);
    REQUIRE(mmap(memory + size, period, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
    return memory;
}

static void send_beyond_4_gib(void) {
    char *data = map_repeating(4 * GIB, 4 * MIB);
    slotcomm_status status;
    if (me.rank == 0) {
        pattern_fill(data, 4 * MIB, 1);
        pattern_fill(data + 4 * GIB, 1001, 2);
        OK(slotcomm_send(me.group, 1, 0, data, 4 * GIB + 1001));
    } else {
        OK(slotcomm_receive(me.group, 0, 0, data, 4 * GIB + MIB, &status));
        CHECK(status.size == 4 * GIB + 1001 && pattern_holds(data, 4 * MIB, 1));
        CHECK(pattern_holds(data + 4 * GIB, 1001, 2) && is_zero(data + 4 * GIB + 1001, KIB));
    }
}

SCENARIO_OF(message, may_pass_4_gib, send_beyond_4_gib, .ranks = 2)

/* The sender's daemon is stopped for longer than the limit, while the stage is full. */
ACROSS_NODES(message, a_short_time_limit_does_not_fail_a_staged_receive, .ranks_on = {1, 1},
             .own_daemons = true) {
    size_t size = 16 * MIB;
    slotcomm_request *request;
    slotcomm_slot *source = patterned_slot(size, 1);
    char *data = malloc(size);
    if (me.rank == 1) {
        OK(slotcomm_send(me.group, 0, 0, bytes_of(source), size));
        OK(slotcomm_start_send(me.group, 0, 1, bytes_of(source), size, &request));
        await(0);
        stop_daemon(1);
        notify(0);
        await_asleep(0);
        usleep(50000);
        continue_daemon(1);
        OK(slotcomm_wait(&request));
    } else {
        OK(slotcomm_receive(me.group, 1, 0, data, size, NULL));
        memset(data, 0, size);
        OK(slotcomm_probe(me.group, 1, 1, NULL, &(slotcomm_status){0}));
        notify(1);
        await(1);
        OK(slotcomm_set_timeout(me.session, 1));
        notify(1);
        OK(slotcomm_receive(me.group, 1, 1, data, size, NULL));
        CHECK(pattern_holds(data, size, 1));
        OK(slotcomm_set_timeout(me.session, 0));
    }
    free(data);
}
