/* Runs all kinds of operation on three nodes against a model, while clients and daemons are killed
 * and stopped and links are cut. A seed fixes the layout and the odds, but not the timing. */
#include "tests/chaos/run.h"
#include "tests/harness/program.h"

#include <getopt.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, MOST_FAULTS = 1000000 };

static uint64_t first_seed, seeds = 12, faults = 10000;

static _Noreturn void usage(void) {
    fprintf(stderr, "Usage: chaos-test [--faults N] [--seeds N] [--seed FIRST]\n"
                    "Shares up to a million faults (10000) among a row of seeds (12). The first\n"
                    "seed is taken from the clock unless it is given. Needs root.\n");
    exit(EXIT_USAGE);
}

static void read_options(int argc, char **argv) {
    static const struct option OPTIONS[] = {{"seed", required_argument, NULL, 0},
                                            {"seeds", required_argument, NULL, 1},
                                            {"faults", required_argument, NULL, 2},
                                            {0}};
    uint64_t *const values[] = {&first_seed, &seeds, &faults};
    first_seed = (uint64_t)time(NULL);
    for (int option; (option = getopt_long(argc, argv, "", OPTIONS, NULL)) != -1;) {
        char *end;
        if (option == '?')
            usage();
        *values[option] = strtoull(optarg, &end, 10);
        if (*end || end == optarg)
            usage();
    }
    if (optind < argc || !seeds || faults < seeds || faults > MOST_FAULTS)
        usage();
}

static int run_in_directory(uint64_t seed, int count) {
    /* Not under $TMPDIR: a socket's path must be short, and open to other users. */
    char directory[] = "/tmp/slotcomm-chaos-XXXXXX";
    REQUIRE(mkdtemp(directory) && chmod(directory, 0755) == 0 && chdir(directory) == 0);
    pid_t director = process_fork();
    if (director == 0)
        run_seed(seed, count);
    int status = process_wait(director);
    if (status == EXIT_SUCCESS || status == EXIT_SKIPPED) {
        REQUIRE(chdir("/") == 0);
        EXITS(0, "rm", "-rf", directory);
        return status;
    }
    fprintf(stderr,
            "The end of %s/journal:\n%sFAILED with seed %" PRIu64 ". To try it again: "
            "./dev test chaos --seed %" PRIu64 " --seeds 1 --faults %d\n",
            directory, RUN("tail", "-n", "30", "journal").output, seed, seed, count);
    return EXIT_FAILURE;
}

int main(int argc, char **argv) {
    read_options(argc, argv);
    use_built_programs();
    /* A manager takes status 1 for a refusal to start, and tries again. */
    setenv("ASAN_OPTIONS", "abort_on_error=1", true);
    setenv("UBSAN_OPTIONS", "abort_on_error=1:print_stacktrace=1", true);
    /* Or a library of libfabric's would call exit from a handler, in a daemon that is starting. */
    setenv("IPATH_NO_BACKTRACE", "1", true);
    int status = geteuid() == 0 ? EXIT_SUCCESS : EXIT_SKIPPED;
    for (uint64_t i = 0; i < seeds && status == EXIT_SUCCESS; i++)
        status = run_in_directory(first_seed + i, (int)((faults + i) / seeds));
    if (status == EXIT_SKIPPED)
        puts("Skipped: only root can make the network namespaces.");
    return status;
}
