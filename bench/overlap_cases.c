/* What a long transfer costs its caller, and another client that makes small ones meanwhile. */
#include "bench.h"

#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { WORD = 8, PIECES = 15000, PIECE = 64, FLOOD_OFFSET = PIECE };
static const double COMPUTE_SECONDS = 0.1;

/* The daemon has gone to sleep by the time of the call, which must wake it. */
static void time_put_call(size_t bytes) {
    if (bench.rank != 0)
        return;
    timing_compute(COMPUTE_SECONDS / 10);
    double start = timing_now();
    put_from_out(bench.target, 0, 0, bytes);
    bench.own_seconds += timing_now() - start;
    must(slotcomm_flush(bench.session));
}

/* What is left of a put once its caller has computed. */
static void time_flush_after_work(size_t bytes) {
    if (bench.rank != 0)
        return;
    put_from_out(bench.target, 0, 0, bytes);
    timing_compute(COMPUTE_SECONDS);
    double start = timing_now();
    must(slotcomm_flush(bench.session));
    bench.own_seconds += timing_now() - start;
}

/* Every other piece of the exposed buffer, after the first. */
static slotcomm_pattern *list_pieces(slotcomm_session *session) {
    static uint32_t indices[PIECES];
    slotcomm_pattern *pattern;
    for (uint32_t i = 0; i < PIECES; i++)
        indices[i] = 2 * i + 1;
    must(slotcomm_pattern_list(session, PIECE, indices, sizeof *indices, PIECES, &pattern));
    return pattern;
}

static void put_pieces(slotcomm_slot *target, slotcomm_pattern *pattern) {
    must(slotcomm_put_indexed(target, 0, pattern, bench.out.data, PIECES * PIECE, NULL));
}

static bool pieces_arrived(size_t bytes) {
    (void)bytes;
    for (size_t i = 0; bench.rank == bench.last && i < PIECES; i++)
        if (!data_came_from(bench.exposed.data + (2 * i + 1) * PIECE, BUFFER_OUT, 0, i * PIECE,
                            PIECE))
            return false;
    return true;
}

static void time_indexed_call(size_t bytes) {
    static slotcomm_pattern *pattern;
    (void)bytes;
    if (bench.rank != 0)
        return;
    pattern = pattern ?: list_pieces(bench.session);
    double start = timing_now();
    put_pieces(bench.target, pattern);
    bench.own_seconds += timing_now() - start;
    must(slotcomm_flush(bench.session));
}

/* A thread of the first rank, with a session of its own, that transfers without a pause. */
static struct {
    pthread_t thread;
    slotcomm_token token;
    bool is_indexed;
    atomic_bool goes_on;
} flood;

static void *run_flood(void *unused) {
    slotcomm_session *session;
    slotcomm_slot *target, *source;
    must(slotcomm_connect(NULL, &session));
    must(slotcomm_import(session, &flood.token, &target));
    must(slotcomm_alloc(session, flood.is_indexed ? 0 : BUFFER_SIZE - FLOOD_OFFSET, NULL, &source));
    slotcomm_pattern *pattern = list_pieces(session);
    do {
        if (flood.is_indexed)
            put_pieces(target, pattern);
        else
            must(slotcomm_memcpy(target, FLOOD_OFFSET, source, 0, slotcomm_slot_size(source)));
        must(slotcomm_flush(session));
    } while (flood.goes_on);
    slotcomm_pattern_free(pattern);
    slotcomm_close(session);
    return unused;
}

static void put_beside_flood(size_t bytes, bool is_indexed) {
    if (!flood.goes_on) {
        flood.token = bench_target_token();
        flood.is_indexed = is_indexed;
        flood.goes_on = true;
        if (bench.rank == 0 && pthread_create(&flood.thread, NULL, run_flood, NULL))
            errx(EXIT_FAILURE, "cannot start a thread");
    }
    bench_put(bytes);
}

static void put_beside_indexed(size_t bytes) {
    put_beside_flood(bytes, true);
}

static void put_beside_bulk(size_t bytes) {
    put_beside_flood(bytes, false);
}

static bool both_arrived(size_t bytes) {
    flood.goes_on = false;
    if (bench.rank == 0)
        pthread_join(flood.thread, NULL);
    must(slotcomm_barrier(bench.group));
    bool last_word_is_zero = !*(uint64_t *)(bench.exposed.data + BUFFER_SIZE - WORD);
    return bench_put_arrived(bytes) &&
           (flood.is_indexed ? pieces_arrived(bytes)
                             : bench.rank != bench.last || last_word_is_zero);
}

// clang-format off
BENCH_CASES_ON_REQUEST(
    {"put_64m_call", BUFFER_SIZE, time_put_call, bench_put_arrived},
    {"put_64m_after_work", BUFFER_SIZE, time_flush_after_work, bench_put_arrived},
    {"put_indexed_15000_call", PIECE, time_indexed_call, pieces_arrived},
    {"put_8_beside_indexed", WORD, put_beside_indexed, both_arrived},
    {"put_8_beside_bulk", WORD, put_beside_bulk, both_arrived})
// clang-format on
