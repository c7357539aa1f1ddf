/* A stream of messages from the first rank to the last. A step is one push and one peek and pop. */
#include "bench.h"

#include <string.h>

enum { TAG_CHANNEL = 1000 };

static uint64_t number, misplaced;

struct bench_channel bench_open_channel(size_t message_size) {
    slotcomm_channel_options options =
        SLOTCOMM_CHANNEL_OPTIONS(.message_size = message_size, .fixed = true);
    struct bench_channel channel = {0};
    if (bench.rank == bench.last)
        must(slotcomm_channel_create(bench.session, &options, &channel.consumer));
    slotcomm_offer offer = {.slot = slotcomm_channel_slot(channel.consumer)};
    must(slotcomm_exchange(bench.group, TAG_CHANNEL, &offer, channel.consumer ? 1 : 0));
    if (bench.rank == 0) {
        must(slotcomm_lookup(bench.group, TAG_CHANNEL, offer.key, &channel.slot));
        must(slotcomm_producer_open(channel.slot, &channel.producer));
    }
    must(slotcomm_drop(bench.group, TAG_CHANNEL, offer.key));
    return channel;
}

void bench_close_channel(const struct bench_channel *channel) {
    must(slotcomm_producer_close(channel->producer));
    must(slotcomm_release(channel->slot));
    must(slotcomm_fence(bench.group, TAG_CHANNEL));
    must(slotcomm_channel_free(channel->consumer));
}

static void pass_message(size_t bytes) {
    static struct bench_channel channel;
    const void *message;
    if (number++ == 0)
        channel = bench_open_channel(bytes);
    if (channel.producer)
        must(slotcomm_push(channel.producer, &number, sizeof number));
    if (channel.consumer) {
        must(slotcomm_peek(channel.consumer, &message, NULL));
        misplaced += memcmp(message, &number, sizeof number) != 0;
        must(slotcomm_pop(channel.consumer));
    }
}

static bool all_came_in_order(size_t bytes) {
    (void)bytes;
    return !misplaced;
}

BENCH_CASES_ON_REQUEST({"channel_8", sizeof number, pass_message, all_came_in_order})
