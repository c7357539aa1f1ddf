/* Puts and gets by the first rank on the last rank's exposed buffer, each ended by a flush. */
#include "bench.h"

enum { BURST = 1024, WORD = 8 };
static const double COMPUTE_SECONDS = 0.005;

void bench_put(size_t bytes) {
    if (bench.rank != 0)
        return;
    put_from_out(bench.target, 0, 0, bytes);
    must(slotcomm_flush(bench.session));
}

bool bench_put_arrived(size_t bytes) {
    return bench.rank != bench.last || data_came_from(bench.exposed.data, BUFFER_OUT, 0, 0, bytes);
}

static void get(size_t bytes) {
    if (bench.rank != 0)
        return;
    if (bench.in.slot)
        must(slotcomm_memcpy(bench.in.slot, 0, bench.target, 0, bytes));
    else
        must(slotcomm_get(bench.in.data, bench.target, 0, bytes));
    must(slotcomm_flush(bench.session));
}

static bool get_arrived(size_t bytes) {
    return bench.rank != 0 || data_came_from(bench.in.data, BUFFER_EXPOSED, bench.last, 0, bytes);
}

static void put_burst(size_t bytes) {
    if (bench.rank != 0)
        return;
    for (size_t i = 0; i < BURST; i++)
        put_from_out(bench.target, (size_t)bench.indices[i] * WORD, i * bytes, bytes);
    must(slotcomm_flush(bench.session));
}

static bool burst_arrived(size_t bytes) {
    if (bench.rank != bench.last)
        return true;
    for (size_t i = 0; i < BURST; i++) {
        const char *piece = bench.exposed.data + (size_t)bench.indices[i] * WORD;
        if (!data_came_from(piece, BUFFER_OUT, 0, i * bytes, bytes))
            return false;
    }
    return true;
}

/* One get, timed while its target computes without calling the library. */
static void get_busy_target(size_t bytes) {
    must(slotcomm_fence(bench.group, TAG_FOR_CASES));
    double busy = bench.rank == bench.last ? COMPUTE_SECONDS
                  : bench.rank == 0        ? COMPUTE_SECONDS / 10
                                           : 0;
    timing_compute(busy);
    double start = timing_now();
    get(bytes);
    bench.own_seconds += timing_now() - start;
}

// clang-format off
BENCH_CASES(
    {"put_8", 8, bench_put, bench_put_arrived},
    {"get_8", 8, get, get_arrived},
    {"put_64k", 64 << 10, bench_put, bench_put_arrived},
    {"put_1m", 1 << 20, bench_put, bench_put_arrived},
    {"put_64m", BUFFER_SIZE, bench_put, bench_put_arrived},
    {"get_1m", 1 << 20, get, get_arrived},
    {"put_burst_1024x8", WORD, put_burst, burst_arrived},
    {"get_busy_target", 8, get_busy_target, get_arrived})

BENCH_CASES_ON_REQUEST({"get_64m", BUFFER_SIZE, get, get_arrived})
// clang-format on
