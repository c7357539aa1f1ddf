/* What the first rank does to the last rank's memory, each ended by a flush. */
#include "sweep.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

enum { ELEMENT = 4, STRIDE = 2, FILLER = 0x5a };

/* Defines a step that is one call, made by the first rank. */
#define FLUSHED_STEP(name, call)                                                                   \
    static void name(size_t bytes) {                                                               \
        if (bench.rank != 0)                                                                       \
            return;                                                                                \
        must(call);                                                                                \
        must(slotcomm_flush(bench.session));                                                       \
    }

static slotcomm_slot *out_slot, *in_slot;
static slotcomm_pattern *pattern;

/* A word before every destination. */
static slotcomm_signal *counter(void) {
    static slotcomm_signal signal = {.value = 1};
    signal.slot = bench.target;
    return &signal;
}

static size_t element_count(size_t bytes) {
    return bytes / STRIDE / ELEMENT;
}

FLUSHED_STEP(put, slotcomm_put(bench.target, sweep.to, sweep.out, bytes))
FLUSHED_STEP(get, slotcomm_get(sweep.in, bench.target, sweep.from, bytes))
FLUSHED_STEP(memcpy_to, slotcomm_memcpy(bench.target, sweep.to, out_slot, sweep.from, bytes))
FLUSHED_STEP(memcpy_from, slotcomm_memcpy(in_slot, sweep.to, bench.target, sweep.from, bytes))
FLUSHED_STEP(put_signal, slotcomm_put_signal(bench.target, sweep.to, sweep.out, bytes, counter()))
FLUSHED_STEP(memcpy_signal,
             slotcomm_memcpy_signal(bench.target, sweep.to, out_slot, sweep.from, bytes, counter()))
FLUSHED_STEP(fill, slotcomm_fill(bench.target, sweep.to, &(char){FILLER}, 1, bytes))
FLUSHED_STEP(accumulate, slotcomm_accumulate(bench.target, sweep.to, sweep.out, bytes,
                                             SLOTCOMM_UINT8, SLOTCOMM_SUM))
FLUSHED_STEP(put_strided, slotcomm_put_strided(bench.target, sweep.to, STRIDE, sweep.out, 1,
                                               ELEMENT, element_count(bytes)))
FLUSHED_STEP(get_strided, slotcomm_get_strided(sweep.in, 1, bench.target, sweep.from, STRIDE,
                                               ELEMENT, element_count(bytes)))
FLUSHED_STEP(put_indexed,
             slotcomm_put_indexed(bench.target, sweep.to, pattern, sweep.out, bytes, NULL))
FLUSHED_STEP(get_indexed,
             slotcomm_get_indexed(sweep.in, bytes, NULL, bench.target, sweep.from, pattern))

static void submit(size_t bytes) {
    size_t half = bytes / 2;
    slotcomm_piece pieces[] = {{sweep.to, sweep.from, half},
                               {sweep.to + half, sweep.from + half, bytes - half}};
    slotcomm_request *request;
    if (bench.rank != 0)
        return;
    must(slotcomm_submit(bench.target, out_slot, pieces, 2, &request));
    must(slotcomm_wait(&request));
}

static slotcomm_slot *slot_of(const struct buffer *buffer) {
    slotcomm_slot *slot = buffer->slot;
    if (!slot)
        must(slotcomm_wrap(bench.session, buffer->data, bench.buffer_size, &slot));
    return slot;
}

static void find_slots(size_t bytes) {
    (void)bytes;
    out_slot = out_slot ?: slot_of(&bench.out);
    in_slot = in_slot ?: slot_of(&bench.in);
}

static void expose_source(size_t bytes) {
    find_slots(bytes);
    if (bench.rank == bench.last)
        memcpy(bench.exposed.data + sweep.from, sweep.out, bytes);
}

static size_t strided_index(size_t i) {
    return i * STRIDE;
}

static size_t listed_index(size_t i) {
    return i * STRIDE + ((uint32_t)i * 2654435761U >> 31);
}

static void make_pattern(size_t bytes) {
    if (bench.rank != 0)
        return;
    size_t count = element_count(bytes);
    uint32_t *indices = malloc(count * sizeof *indices);
    if (!indices)
        err(EXIT_FAILURE, "cannot allocate the indices");
    for (size_t i = 0; i < count; i++)
        indices[i] = listed_index(i);
    must(slotcomm_pattern_list(bench.session, ELEMENT, indices, sizeof *indices, count, &pattern));
    free(indices);
}

static void make_pattern_and_source(size_t bytes) {
    make_pattern(bytes);
    expose_source(bytes);
}

static void free_pattern(void) {
    slotcomm_pattern_free(pattern);
}

static bool target_holds(size_t bytes, int terms, int addend) {
    return bench.rank != bench.last || (sweep_holds_sum(sweep.exposed, 0, bytes, terms, addend) &&
                                        sweep_kept_within(sweep.exposed, bytes));
}

static bool was_put(size_t bytes) {
    return target_holds(bytes, 1, 0);
}

static bool was_signalled(size_t bytes) {
    return was_put(bytes) &&
           (bench.rank != bench.last || *(uint64_t *)bench.exposed.data == counter()->value);
}

static bool was_filled(size_t bytes) {
    return target_holds(bytes, 0, FILLER);
}

static bool was_added(size_t bytes) {
    return target_holds(bytes, 1, UNTOUCHED);
}

static bool was_got(size_t bytes) {
    return bench.rank != 0 ||
           (sweep_holds(sweep.in, 0, bytes, bench.last) && sweep_kept_within(sweep.in, bytes));
}

static bool was_scattered(size_t bytes, size_t (*index)(size_t)) {
    for (size_t i = 0; bench.rank == bench.last && i < element_count(bytes); i++)
        if (!sweep_holds(sweep.exposed + index(i) * ELEMENT, i * ELEMENT, ELEMENT, 0))
            return false;
    return true;
}

static bool was_gathered(size_t bytes, size_t (*index)(size_t)) {
    for (size_t i = 0; bench.rank == 0 && i < element_count(bytes); i++)
        if (!sweep_holds(sweep.in + i * ELEMENT, index(i) * ELEMENT, ELEMENT, bench.last))
            return false;
    return true;
}

static bool was_put_strided(size_t bytes) {
    return was_scattered(bytes, strided_index);
}

static bool was_got_strided(size_t bytes) {
    return was_gathered(bytes, strided_index);
}

static bool was_put_indexed(size_t bytes) {
    return was_scattered(bytes, listed_index);
}

static bool was_got_indexed(size_t bytes) {
    return was_gathered(bytes, listed_index);
}

static struct bench_channel channel;

static void open_channel(size_t bytes) {
    channel = bench_open_channel(bytes);
}

static void pass_message(size_t bytes) {
    const void *message;
    if (channel.producer)
        must(slotcomm_push(channel.producer, sweep.out, bytes));
    if (channel.consumer) {
        must(slotcomm_peek(channel.consumer, &message, NULL));
        memcpy(sweep.exposed, message, bytes);
        must(slotcomm_pop(channel.consumer));
    }
}

static void close_channel(void) {
    bench_close_channel(&channel);
}

// clang-format off
const struct sweep_operation sweep_one_sided[] = {
    {{"put", 0, put, was_put}, NULL, NULL},
    {{"get", 0, get, was_got}, expose_source, NULL},
    {{"memcpy_to", 0, memcpy_to, was_put}, find_slots, NULL},
    {{"memcpy_from", 0, memcpy_from, was_got}, expose_source, NULL},
    {{"submit", 0, submit, was_put}, find_slots, NULL},
    {{"put_signal", 0, put_signal, was_signalled}, NULL, NULL},
    {{"memcpy_signal", 0, memcpy_signal, was_signalled}, find_slots, NULL},
    {{"fill", 0, fill, was_filled}, NULL, NULL},
    {{"accumulate", 0, accumulate, was_added}, NULL, NULL},
    {{"put_strided", 0, put_strided, was_put_strided}, NULL, NULL},
    {{"get_strided", 0, get_strided, was_got_strided}, expose_source, NULL},
    {{"put_indexed", 0, put_indexed, was_put_indexed}, make_pattern, free_pattern},
    {{"get_indexed", 0, get_indexed, was_got_indexed}, make_pattern_and_source, free_pattern},
    {{"channel", 0, pass_message, was_put}, open_channel, close_channel},
    {{NULL, 0, NULL, NULL}, NULL, NULL}};
// clang-format on
