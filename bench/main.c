/* slotcomm-bench runs as a rank. Rank 0 prints "CASE MICROSECONDS" for each case. */
#include "sweep.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CASES = 128, EXIT_USAGE = 2 };

static struct {
    const struct bench_case *definition;
    bool by_default;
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
          "       slotcomm run -n RANKS slotcomm-bench [--heap] --sweep [OPERATION...]\n"
          "  --heap   take the ranks' own buffers from malloc instead of slotcomm_alloc\n"
          "  --sweep  time operations from 8 bytes to 256 MiB, and mark each size that is over\n"
          "           1.3 times slower than a larger one; SLOTCOMM_SWEEP_MIB lowers the top\n"
          "Cases, of which those with a star run only when named:\n",
          stream);
    for (size_t i = 0; i < known_count; i++)
        fprintf(stream, "  %s%s\n", known[i].definition->name, known[i].by_default ? "" : " *");
    fputs("put_8=BYTES, ping_pong_8=BYTES and allreduce_8=BYTES take any multiple of 8 up to "
          "64 MiB.\nOperations:\n",
          stream);
    for (size_t i = 0; sweep_operation(i); i++)
        fprintf(stream, "  %s\n", sweep_operation(i)->run.name);
}

static _Noreturn void refuse(const char *kind, const char *name) {
    warnx("there is no %s '%s'", kind, name);
    print_usage(stderr);
    exit(EXIT_USAGE);
}

static bool can_be_resized(const char *name) {
    return !strcmp(name, "put_8") || !strcmp(name, "ping_pong_8") || !strcmp(name, "allreduce_8");
}

static struct bench_case find_case(const char *word) {
    size_t length = strcspn(word, "=");
    for (size_t i = 0; i < known_count; i++) {
        struct bench_case found = *known[i].definition;
        if (strlen(found.name) != length || strncmp(found.name, word, length) != 0)
            continue;
        if (word[length]) {
            char *end;
            found.bytes = strtoul(word + length + 1, &end, 10);
            if (!can_be_resized(found.name) || *end || !found.bytes || found.bytes % 8 ||
                found.bytes > BUFFER_SIZE)
                break;
            found.name = word;
        }
        return found;
    }
    refuse("case", word);
}

static const struct sweep_operation *find_operation(const char *name) {
    for (size_t i = 0; sweep_operation(i); i++)
        if (strcmp(sweep_operation(i)->run.name, name) == 0)
            return sweep_operation(i);
    refuse("operation", name);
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

static void run_cases(char **names, size_t count, bool heap) {
    bool moves_data = !count;
    for (size_t i = 0; i < count; i++)
        moves_data |= find_case(names[i]).bytes > 0;
    bench_open(heap, moves_data ? BUFFER_SIZE : CACHE_LINE); /* so that many ranks fit a node */
    for (size_t i = 0; i < count; i++) {
        struct bench_case chosen = find_case(names[i]);
        run_case(&chosen);
    }
    for (size_t i = 0; !count && i < known_count; i++)
        if (known[i].by_default)
            run_case(known[i].definition);
}

static void run_sweeps(char **names, size_t count, bool heap) {
    for (size_t i = 0; i < count; i++)
        find_operation(names[i]);
    sweep_open(heap);
    for (size_t i = 0; count ? i < count : sweep_operation(i) != NULL; i++)
        sweep_run(count ? find_operation(names[i]) : sweep_operation(i));
}

int main(int argc, char **argv) {
    bool heap = false, sweeps = false;
    size_t name_count = 0;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--help") == 0) {
            print_usage(stdout);
            return EXIT_SUCCESS;
        }
        if (strcmp(argv[i], "--heap") == 0)
            heap = true;
        else if (strcmp(argv[i], "--sweep") == 0)
            sweeps = true;
        else
            argv[++name_count] = argv[i];
    }
    (sweeps ? run_sweeps : run_cases)(argv + 1, name_count, heap);
    bench_close();
    return EXIT_SUCCESS;
}
