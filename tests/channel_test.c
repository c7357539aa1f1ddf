/* Channels. */
#include "tests/harness.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define OPTIONS(...) (&(slotcomm_channel_options)SLOTCOMM_CHANNEL_OPTIONS(__VA_ARGS__))

static slotcomm_channel *channel;

/* Rank 0 consumes. */
static slotcomm_slot *share_channel(const slotcomm_channel_options *options) {
    if (me.rank == 0)
        OK(slotcomm_channel_create(me.session, options, &channel));
    slotcomm_offer offer = {.slot = slotcomm_channel_slot(channel)};
    OK(slotcomm_exchange(me.group, 1, &offer, me.rank == 0));
    return looked_up(1, 0);
}

static void expect(const char *text) {
    const void *data;
    size_t size;
    OK(slotcomm_peek(channel, &data, &size));
    CHECK(size == strlen(text) && memcmp(data, text, size) == 0);
    OK(slotcomm_pop(channel));
}

enum { MESSAGES = 1500, LARGEST = 70000 };

static size_t size_of(int number) {
    uint64_t seed = (uint64_t)number + 1;
    return 1 + random_below(&seed, number % 50 ? 100 : LARGEST);
}

BEHAVIOUR(channel, many_producers_are_heard_whole_and_in_order, .ranks = 4) {
    slotcomm_slot *slot =
        share_channel(OPTIONS(.message_size = LARGEST, .depth = 1, .producers = 3));
    static uint8_t message[LARGEST];
    slotcomm_producer *producer;
    if (me.rank) {
        OK(slotcomm_producer_open(slot, &producer));
        for (int i = 0; i < MESSAGES; i++) {
            message[0] = (uint8_t)me.rank;
            pattern_fill(message + 1, size_of(i) - 1, 4 * i + me.rank);
            OK(slotcomm_push(producer, message, size_of(i)));
        }
        meet();
        OK(slotcomm_producer_close(producer));
        return;
    }
    int heard[4] = {0};
    for (int i = 0; i < 3 * MESSAGES; i++) {
        const uint8_t *data;
        size_t size;
        OK(slotcomm_peek(channel, (const void **)&data, &size));
        int number = heard[data[0]]++;
        CHECK(size == size_of(number) && pattern_holds(data + 1, size - 1, 4 * number + data[0]));
        OK(slotcomm_pop(channel));
    }
    meet();
}

BEHAVIOUR(channel, is_bounded_and_refuses_bad_input, .ranks = 2) {
    slotcomm_slot *slot = share_channel(OPTIONS(.message_size = 3, .fixed = true, .depth = 5));
    slotcomm_producer *producer, *second;
    const void *data;
    int waiting = 0;
    if (me.rank == 0) {
        FAILS(slotcomm_channel_create(me.session, OPTIONS(.depth = SIZE_MAX),
                                      &(slotcomm_channel *){0}),
              SLOTCOMM_ELIMIT);
        OK(slotcomm_try_peek(channel, &data, NULL));
        CHECK(!data);
        FAILS(slotcomm_pop(channel), SLOTCOMM_EINVAL);
        notify(1);
        hear(1, &waiting, sizeof waiting);
        await_asleep(1);
        while (waiting--)
            expect("old");
        expect("new");
        await_asleep(1);
        OK(slotcomm_channel_free(channel));
        return;
    }
    await(0);
    FAILS(slotcomm_producer_open(new_slot(KIB), &producer), SLOTCOMM_EINVAL);
    OK(slotcomm_producer_open(slot, &producer));
    FAILS_SAYING(slotcomm_producer_open(slot, &second), SLOTCOMM_ELIMIT, "seats");
    FAILS_SAYING(slotcomm_push(producer, "long", 4), SLOTCOMM_ERANGE, "exactly 3");
    FAILS(slotcomm_push(producer, "no", 2), SLOTCOMM_ERANGE);
    for (bool pushed = true; pushed; waiting += pushed)
        OK(slotcomm_try_push(producer, "old", 3, &pushed));
    CHECK(waiting >= 5 && waiting < 10);
    OK(slotcomm_producer_close(producer));
    OK(slotcomm_producer_open(slot, &producer));
    tell(0, &waiting, sizeof waiting);
    notify(0);
    OK(slotcomm_push(producer, "new", 3));
    notify(0);
    SOON_FAILS(slotcomm_push(producer, "end", 3), SLOTCOMM_ESTALE, "released");
    slotcomm_producer_close(producer);
}

BEHAVIOUR(channel, a_producer_killed_in_mid_push_leaves_nothing_torn, .ranks = 3) {
    size_t page = (size_t)getpagesize();
    if (me.rank == 0)
        OK(slotcomm_channel_create(me.session, OPTIONS(.message_size = 2 * page), &channel));
    slotcomm_slot *slot = share_slot(0, slotcomm_channel_slot(channel), SLOTCOMM_READ_WRITE);
    slotcomm_producer *producer;
    const void *data;
    if (me.rank == 2) {
        char *half =
            mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        memset(half, 'x', page);
        REQUIRE(mprotect(half + page, page, PROT_NONE) == 0);
        hang_at_fault(1);
        OK(slotcomm_producer_open(slot, &producer));
        OK(slotcomm_push(producer, "first", 5));
        slotcomm_push(producer, half, 2 * page);
    } else if (me.rank == 1) {
        await(2);
        kill_rank(2);
        await(0);
        EVENTUALLY(slotcomm_producer_open(slot, &producer) == 0);
        OK(slotcomm_push(producer, "second", 6));
        OK(slotcomm_push(producer, "", 0));
        OK(slotcomm_producer_close(producer));
        notify(0);
    } else {
        expect("first");
        FAILS_SAYING(slotcomm_peek(channel, &data, NULL), SLOTCOMM_EDEAD, name_of(2));
        notify(1);
        await(1);
        expect("second");
        expect("");
        OK(slotcomm_try_peek(channel, &data, NULL));
        CHECK(!data);
    }
}
