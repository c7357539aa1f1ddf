/* The session, the group and the buffers, which are set up once for all cases. */
#include "bench.h"

#include <err.h>
#include <stdlib.h>

struct bench bench;

void bench_fail(void) {
    errx(EXIT_FAILURE, "%s", slotcomm_last_error());
}

static struct buffer make_buffer(bool heap) {
    struct buffer buffer = {0};
    if (!heap)
        must(slotcomm_alloc(bench.session, bench.buffer_size, NULL, &buffer.slot));
    buffer.data = heap ? malloc(bench.buffer_size) : slotcomm_slot_data(buffer.slot);
    if (!buffer.data)
        err(EXIT_FAILURE, "cannot allocate a buffer");
    return buffer;
}

void bench_open(bool heap, size_t buffer_size) {
    bench.buffer_size = buffer_size;
    must(slotcomm_connect(NULL, &bench.session));
    must(slotcomm_join(bench.session, NULL, &bench.group));
    bench.rank = slotcomm_rank(bench.group);
    bench.size = slotcomm_size(bench.group);
    bench.last = bench.size - 1;

    bench.out = make_buffer(heap);
    bench.in = make_buffer(heap);
    bench.exposed = make_buffer(false);
    slotcomm_offer offer = {.key = bench.rank, .slot = bench.exposed.slot};
    must(slotcomm_exchange(bench.group, TAG_EXPOSED, &offer, 1));
    must(slotcomm_lookup(bench.group, TAG_EXPOSED, bench.last, &bench.target));

    uint32_t random = 1;
    for (int i = 0; i < INDEX_COUNT; i++) {
        random = random * 1664525U + 1013904223U;
        bench.indices[i] = i * 16 + (int)(random >> 28);
    }
}

slotcomm_token bench_target_token(void) {
    slotcomm_token token;
    if (bench.rank == bench.last)
        must(slotcomm_promote(bench.exposed.slot, SLOTCOMM_READ_WRITE, &token));
    must(slotcomm_broadcast(bench.group, &token, sizeof token, bench.last));
    return token;
}

void bench_close(void) {
    must(slotcomm_fence(bench.group, TAG_TIMING));
    slotcomm_close(bench.session);
    if (!bench.out.slot) {
        free(bench.out.data);
        free(bench.in.data);
    }
}
