/* Chooses a sweep's sizes, times them, and confirms the gaps. All ranks go by rank 0's clock, so
 * all take the same decisions. */
#include "sweep.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { SMALLEST = 8, MIB = 1 << 20, LARGEST_MIB = 256, DENSE_UP_TO = 8 * MIB, MOST_POINTS = 80 };
enum { BATCH_COUNT = 3, RETRIES = 4, MARGIN = 2 * CACHE_LINE };
static const double TOLERANCE = 1.3, BATCH_SECONDS = 0.0005, LONG_SECONDS = 0.01;

struct point {
    size_t bytes;
    double seconds, gap;
    const struct point *beaten_by;
};

struct sweep_place sweep;
static size_t largest;

const struct sweep_operation *sweep_operation(size_t index) {
    const struct sweep_operation *lists[] = {sweep_one_sided, sweep_collectives};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        for (const struct sweep_operation *operation = lists[i]; operation->run.name; operation++)
            if (index-- == 0)
                return operation;
    return NULL;
}

void sweep_open(bool heap) {
    const char *text = getenv("SLOTCOMM_SWEEP_MIB");
    char *end = "";
    size_t mebibytes = text ? strtoul(text, &end, 10) : LARGEST_MIB;
    if (*end || mebibytes < 1 || mebibytes > LARGEST_MIB)
        errx(EXIT_FAILURE, "SLOTCOMM_SWEEP_MIB is '%s'; give 1 to %d", text, LARGEST_MIB);
    largest = mebibytes * MIB;
    bench_open(heap, largest + MARGIN);
    if (bench.size < 2)
        errx(EXIT_FAILURE, "a sweep needs at least two ranks");
    unsigned char *out = (unsigned char *)bench.out.data;
    for (uint32_t i = 0, size = bench.buffer_size, rank = bench.rank; i < size; i++)
        out[i] = (i * 2654435761U >> 24) + rank;
}

bool sweep_holds_sum(const void *data, size_t offset, size_t size, int terms, int addend) {
    const unsigned char *bytes = data, *own = (const unsigned char *)sweep.out + offset;
    unsigned char wrong = 0, factor = terms, rest = addend - terms * bench.rank;
    for (size_t i = 0; i < size; i++)
        wrong |= bytes[i] ^ (unsigned char)(own[i] * factor + rest);
    return !wrong;
}

bool sweep_holds(const void *data, size_t offset, size_t size, int rank) {
    return sweep_holds_sum(data, offset, size, 1, rank);
}

bool sweep_kept_within(const char *data, size_t size) {
    return data[-1] == (char)UNTOUCHED && data[size] == (char)UNTOUCHED;
}

/* Odd sizes lie at odd offsets, which differ on the two sides. */
static void place(size_t bytes) {
    sweep.from = CACHE_LINE + bytes % 2;
    sweep.to = CACHE_LINE + bytes % 2 * 19;
    sweep.out = bench.out.data + sweep.from;
    sweep.in = bench.in.data + sweep.to;
    sweep.exposed = bench.exposed.data + sweep.to;
    memset(bench.in.data, UNTOUCHED, bytes + MARGIN);
    if (bench.rank == bench.last)
        memset(bench.exposed.data, UNTOUCHED, bytes + MARGIN);
}

/* The best batch, because noise only ever adds time. */
static double measure(const struct sweep_operation *operation, size_t bytes) {
    struct bench_case run = operation->run;
    run.bytes = bytes;
    place(bytes);
    if (operation->prepare)
        operation->prepare(bytes);
    timing_batch(&run, 1);
    if (!run.check(bytes))
        errx(EXIT_FAILURE, "%s of %zu bytes left wrong data on rank %d", run.name, bytes,
             bench.rank);

    long steps = 1;
    double best = timing_batch(&run, steps);
    while (best < BATCH_SECONDS)
        best = timing_batch(&run, steps *= 2);
    for (int i = 1; i < BATCH_COUNT && (i == 1 || best < LONG_SECONDS); i++) {
        double seconds = timing_batch(&run, steps);
        best = MIN(best, seconds);
    }
    if (operation->finish)
        operation->finish();
    return best / (double)steps;
}

/* Protocols change at powers of two, so those come with their neighbours. */
static size_t choose_sizes(struct point *points) {
    size_t count = 0;
    for (size_t power = SMALLEST; power <= largest; power *= 2) {
        if (power > SMALLEST)
            points[count++].bytes = power - 1;
        points[count++].bytes = power;
        if (power <= DENSE_UP_TO && power < largest)
            points[count++].bytes = power + 1;
    }
    return count;
}

/* The machine's speed drifts, so a gap counts only if it shows each time that the two sizes are
 * timed side by side. Both keep the times from the narrowest showing. */
static bool confirm_gap(const struct sweep_operation *operation, struct point *slow,
                        struct point *fast) {
    for (int i = 0; i < RETRIES && slow->seconds > TOLERANCE * fast->seconds; i++) {
        double slow_seconds = measure(operation, slow->bytes);
        double fast_seconds = measure(operation, fast->bytes);
        if (slow_seconds / fast_seconds < slow->seconds / fast->seconds) {
            slow->seconds = slow_seconds;
            fast->seconds = fast_seconds;
        }
    }
    return slow->seconds > TOLERANCE * fast->seconds;
}

void sweep_run(const struct sweep_operation *operation) {
    struct point points[MOST_POINTS] = {0};
    size_t count = choose_sizes(points);
    for (size_t i = 0; i < count; i++)
        points[i].seconds = measure(operation, points[i].bytes);

    for (size_t i = count - 1; i-- > 0;) {
        struct point *fastest = &points[i + 1];
        for (size_t larger = i + 2; larger < count; larger++)
            if (points[larger].seconds < fastest->seconds)
                fastest = &points[larger];
        if (confirm_gap(operation, &points[i], fastest)) {
            points[i].beaten_by = fastest;
            points[i].gap = points[i].seconds / fastest->seconds;
        }
    }

    for (size_t i = 0; bench.rank == 0 && i < count; i++) {
        printf("%s %zu %.4f", operation->run.name, points[i].bytes, points[i].seconds * 1e6);
        if (points[i].beaten_by)
            printf(" GAP %.2f times slower than %zu", points[i].gap, points[i].beaten_by->bytes);
        putchar('\n');
    }
    fflush(stdout);
}
