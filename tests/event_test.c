/* The descriptor for event loops. */
#include "tests/harness.h"

#include <poll.h>

static char tags[6];

static bool is_readable(int timeout) {
    struct pollfd descriptor = {.events = POLLIN};
    OK(slotcomm_event_fd(me.session, &descriptor.fd));
    return poll(&descriptor, 1, timeout) == 1;
}

static int next_event(void **tag) {
    int code = 0;
    for (*tag = NULL; !code && !*tag && is_readable(-1);)
        code = slotcomm_next_event(me.session, tag);
    return code;
}

/* Lets rank 1 cause the event only once the descriptor has fallen quiet. */
static void expect(int which, int code) {
    void *tag;
    do {
        OK(slotcomm_next_event(me.session, &tag));
        CHECK(!tag);
    } while (is_readable(0));
    notify(1);
    FAILS(next_event(&tag), code);
    CHECK(tag == &tags[which]);
}

BEHAVIOUR(event, each_kind_of_watch_wakes_the_descriptor, .ranks = 2) {
    slotcomm_channel *channel = NULL;
    slotcomm_producer *producer;
    slotcomm_request *request;
    char letter[4] = "";
    if (me.rank == 0)
        OK(slotcomm_channel_create(me.session, NULL, &channel));
    slotcomm_slot *queue = share_slot(0, slotcomm_channel_slot(channel), SLOTCOMM_READ_WRITE);
    slotcomm_slot *here = share(0, 16, SLOTCOMM_READ_WRITE),
                  *there = share(1, 16, SLOTCOMM_READ_WRITE);
    if (me.rank == 1) {
        await(0);
        OK(slotcomm_raise(&(slotcomm_signal){.slot = here, .value = 1}));
        await(0);
        OK(slotcomm_raise(&(slotcomm_signal){.slot = there, .value = 1}));
        await(0);
        OK(slotcomm_put(here, 8, "x", 1));
        await(0);
        OK(slotcomm_producer_open(queue, &producer));
        OK(slotcomm_push(producer, "x", 1));
        await(0);
        OK(slotcomm_send(me.group, 0, 1, "abc", 4));
        await(0);
        kill_rank(1);
    }
    OK(slotcomm_watch_condition(&(slotcomm_condition){.slot = here, 0, SLOTCOMM_EQ, 1}, &tags[0]));
    OK(slotcomm_watch_condition(&(slotcomm_condition){.slot = there, 0, SLOTCOMM_EQ, 1}, &tags[1]));
    OK(slotcomm_watch_counts(here, 0, 1, &tags[2]));
    OK(slotcomm_watch_channel(channel, &tags[3]));
    OK(slotcomm_start_receive(me.group, 1, 1, letter, sizeof letter, NULL, &request));
    OK(slotcomm_watch_request(&request, &tags[4]));
    OK(slotcomm_watch_counts(there, 0, 1, &tags[5]));
    OK(slotcomm_watch_counts(here, 0, 0, letter));
    CHECK(is_readable(0));
    OK(slotcomm_unwatch(me.session, letter));
    FAILS(slotcomm_watch_channel(channel, NULL), SLOTCOMM_EINVAL);
    for (int which = 0; which < 6; which++)
        expect(which, which < 5 ? 0 : SLOTCOMM_EDEAD);
    CHECK_TEXT(letter, "abc");
}

BEHAVIOUR(event, hundreds_of_requests_each_end_once, .ranks = 2) {
    static bool ended[300];
    slotcomm_slot *slot = share(1, MIB, SLOTCOMM_READ_WRITE), *source = new_slot(MIB);
    for (size_t i = 0; me.rank == 0 && i < COUNT_OF(ended); i++) {
        slotcomm_request *request;
        OK(slotcomm_submit(slot, source, &(slotcomm_piece){0, 0, i * 500}, 1, &request));
        OK(slotcomm_watch_request(&request, &ended[i]));
        CHECK(!request);
    }
    for (size_t i = 0; me.rank == 0 && i < COUNT_OF(ended); i++) {
        void *tag;
        OK(next_event(&tag));
        CHECK(tag && !*(bool *)tag);
        *(bool *)tag = true;
    }
    OK(slotcomm_fence_slot(slot, 0, COUNT_OF(ended)));
}

SCENARIO(event, a_dead_daemon_ends_every_watch, .own_daemons = true) {
    void *tag;
    OK(slotcomm_watch_counts(new_slot(8), 0, 1, tags));
    kill_daemon(0);
    FAILS(next_event(&tag), SLOTCOMM_ENODAEMON);
    CHECK(tag == tags);
    FAILS(next_event(&tag), SLOTCOMM_ENODAEMON);
    CHECK(!tag);
}
