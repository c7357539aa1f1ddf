/* The fence, and the exchange of slots under keys. */
#include "bench.h"

#include <string.h>

static uint64_t word_from_previous_rank;

static void barrier(size_t bytes) {
    (void)bytes;
    must(slotcomm_fence(bench.group, TAG_FOR_CASES));
}

/* Allocates a slot on every rank, makes it reachable by all, writes to the next rank's, and gives
 * it back. */
static void exchange_keys(size_t bytes) {
    slotcomm_offer offer = {.key = bench.rank};
    slotcomm_slot *next;
    must(slotcomm_alloc(bench.session, bytes, NULL, &offer.slot));
    must(slotcomm_exchange(bench.group, TAG_FOR_CASES, &offer, 1));
    must(slotcomm_lookup(bench.group, TAG_FOR_CASES, (bench.rank + 1) % bench.size, &next));
    put_from_out(next, 0, 0, sizeof word_from_previous_rank);
    must(slotcomm_destroy(bench.group, TAG_FOR_CASES, offer.key));
    must(slotcomm_fence(bench.group, TAG_FOR_CASES));

    const char *received = slotcomm_slot_data(offer.slot);
    data_consume(received, sizeof word_from_previous_rank);
    memcpy(&word_from_previous_rank, received, sizeof word_from_previous_rank);
    must(slotcomm_release(next));
    must(slotcomm_release(offer.slot));
}

static bool word_arrived(size_t bytes) {
    (void)bytes;
    int previous = (bench.rank + bench.last) % bench.size;
    return data_came_from(&word_from_previous_rank, BUFFER_OUT, previous, 0,
                          sizeof word_from_previous_rank);
}

// clang-format off
BENCH_CASES(
    {"barrier", 0, barrier, NULL},
    {"exchange_keys", 64 << 10, exchange_keys, word_arrived})
// clang-format on
