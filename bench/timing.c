/* Times a case: the median of five batches, each of enough steps to last 40 ms. */
#include "bench.h"

#include <stdlib.h>
#include <time.h>

enum { BATCH_COUNT = 5 };
static const double BATCH_SECONDS = 0.04, HOPELESS_SECONDS = 0.3;

double timing_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void timing_compute(double seconds) {
    for (double start = timing_now(); timing_now() - start < seconds;)
        continue;
}

/* All ranks must take the same number of steps, so all go by rank 0's clock. */
static double agree_on(double seconds) {
    static slotcomm_slot *agreed;
    if (!agreed) {
        slotcomm_offer offer = {0};
        if (bench.rank == 0)
            must(slotcomm_alloc(bench.session, sizeof seconds, NULL, &offer.slot));
        must(slotcomm_exchange(bench.group, TAG_TIMING, &offer, offer.slot ? 1 : 0));
        must(slotcomm_lookup(bench.group, TAG_TIMING, offer.key, &agreed));
    }
    if (bench.rank == 0)
        must(slotcomm_put(agreed, 0, &seconds, sizeof seconds));
    must(slotcomm_fence(bench.group, TAG_TIMING));
    must(slotcomm_get(&seconds, agreed, 0, sizeof seconds));
    must(slotcomm_flush(bench.session));
    return seconds;
}

double timing_batch(const struct bench_case *chosen, long steps) {
    must(slotcomm_fence(bench.group, TAG_TIMING));
    bench.own_seconds = 0;
    double start = timing_now();
    for (long i = 0; i < steps; i++)
        chosen->step(chosen->bytes);
    must(slotcomm_fence(bench.group, TAG_TIMING));
    return agree_on(timing_now() - start);
}

static int by_value(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double timing_seconds_per_step(const struct bench_case *chosen) {
    long steps = 1;
    timing_batch(chosen, 1); /* pays for first touches and connections */
    while (timing_batch(chosen, steps) < BATCH_SECONDS)
        steps *= 2;

    double batches[BATCH_COUNT], seconds = 0;
    int count = 0;
    while (count < BATCH_COUNT && seconds < HOPELESS_SECONDS) {
        seconds = timing_batch(chosen, steps);
        batches[count++] = (bench.own_seconds > 0 ? bench.own_seconds : seconds) / (double)steps;
    }
    qsort(batches, count, sizeof *batches, by_value);
    return batches[(count - 1) / 2];
}
