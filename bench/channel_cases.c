/* A stream of messages from the first rank to the last. A step is one push and one peek and pop. */
#include "bench.h"

#include <string.h>

enum { TAG_CHANNEL = 1000 };

static slotcomm_channel *channel;
static slotcomm_producer *producer;
static uint64_t number, misplaced;

static void open_channel(size_t bytes) {
    slotcomm_channel_options options =
        SLOTCOMM_CHANNEL_OPTIONS(.message_size = bytes, .fixed = true);
    slotcomm_slot *slot;
    if (bench.rank == bench.last)
        must(slotcomm_channel_create(bench.session, &options, &channel));
    slotcomm_offer offer = {.slot = slotcomm_channel_slot(channel)};
    must(slotcomm_exchange(bench.group, TAG_CHANNEL, &offer, channel ? 1 : 0));
    if (bench.rank == 0) {
        must(slotcomm_lookup(bench.group, TAG_CHANNEL, offer.key, &slot));
        must(slotcomm_producer_open(slot, &producer));
    }
}

static void pass_message(size_t bytes) {
    const void *message;
    if (number++ == 0)
        open_channel(bytes);
    if (producer)
        must(slotcomm_push(producer, &number, sizeof number));
    if (channel) {
        must(slotcomm_peek(channel, &message, NULL));
        misplaced += memcmp(message, &number, sizeof number) != 0;
        must(slotcomm_pop(channel));
    }
}

static bool all_came_in_order(size_t bytes) {
    (void)bytes;
    return !misplaced;
}

BENCH_CASES_ON_REQUEST({"channel_8", sizeof number, pass_message, all_came_in_order})
