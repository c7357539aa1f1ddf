/* slotcomm-bench [--heap] [CASE...] runs as a rank. Rank 0 prints "CASE MICROSECONDS" for each. */
#include "bench.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CASES = 128, EXIT_USAGE = 2 };

static struct {
    const struct bench_case *definition;
    bool named, by_default;
} known[MOST_CASES];
static size_t known_count;

void bench_add_cases(const struct bench_case *cases, size_t count, bool by_default) {
    if (known_count + count > MOST_CASES)
        errx(EXIT_FAILURE, "there are more cases than MOST_CASES");
    for (size_t i = 0; i < count; i++) {
        known[known_count].by_default = by_default;
        known[known_count++].definition = &cases[i];
    }
}

static void print_usage(FILE *stream) {
    fputs("Usage: slotcomm run -n RANKS slotcomm-bench [--heap] [CASE...]\n"
          "  --heap  take the ranks' own buffers from malloc instead of slotcomm_alloc\n"
          "Cases, of which those with a star run only when named:\n",
          stream);
    for (size_t i = 0; i < known_count; i++)
        fprintf(stream, "  %s%s\n", known[i].definition->name, known[i].by_default ? "" : " *");
}

static void name_case(const char *name) {
    for (size_t i = 0; i < known_count; i++) {
        if (strcmp(known[i].definition->name, name) == 0) {
            known[i].named = true;
            return;
        }
    }
    warnx("there is no case '%s'", name);
    print_usage(stderr);
    exit(EXIT_USAGE);
}

static void run_case(const struct bench_case *chosen) {
    data_reset();
    double seconds = timing_seconds_per_step(chosen);
    if (chosen->check && !chosen->check(chosen->bytes))
        errx(EXIT_FAILURE, "%s left wrong data on rank %d", chosen->name, bench.rank);
    must(slotcomm_fence(bench.group, TAG_TIMING)); /* no figure unless every rank's data is right */
    if (bench.rank == 0) {
        printf("%s %.4f\n", chosen->name, seconds * 1e6);
        fflush(stdout);
    }
}

int main(int argc, char **argv) {
    bool heap = false, all = true;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--help") == 0) {
            print_usage(stdout);
            return EXIT_SUCCESS;
        }
        if (strcmp(argv[i], "--heap") == 0) {
            heap = true;
        } else {
            name_case(argv[i]);
            all = false;
        }
    }

    bench_open(heap);
    for (size_t i = 0; i < known_count; i++)
        if (all ? known[i].by_default : known[i].named)
            run_case(known[i].definition);
    bench_close();
    return EXIT_SUCCESS;
}
