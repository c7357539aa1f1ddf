/* Runs Criterion in a child, beside the daemons that its tests share.
 *
 * Criterion's runner must have no children but its own. Its workers are this program started anew,
 * but they never come to main: they find the run's directory through the environment. */
#include "tests/harness/stage.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIRECTORY_VARIABLE "SLOTCOMM_TEST_DIRECTORY"

/* One that does not listen, then a cluster for each way of sending small operations. */
enum { FIRST_BY_LINK = 1, FIRST_BY_FABRIC = 1 + MOST_NODES, SHARED_COUNT = 1 + 2 * MOST_NODES };

static pid_t runner;

const char *run_directory(void) {
    return getenv(DIRECTORY_VARIABLE);
}

static struct daemon describe_shared(int index) {
    char name[32];
    snprintf(name, sizeof name, "shared%d", index);
    return daemon_at(run_directory(), name);
}

struct daemon shared_daemon(const struct scenario *scenario, int node) {
    int first = scenario->by_fabric ? FIRST_BY_FABRIC : FIRST_BY_LINK;
    struct daemon daemon = describe_shared(scenario->nodes == 1 ? 0 : first + node);
    daemon_identify(&daemon);
    return daemon;
}

static void start_shared(struct daemon daemons[SHARED_COUNT]) {
    EXITS(0, "slotcomm", "keygen", "key");
    EXITS(0, "slotcomm", "keygen", "foreign-key");
    for (int i = 0; i < SHARED_COUNT; i++) {
        daemons[i] = describe_shared(i);
        daemons[i].key_file = i >= FIRST_BY_LINK ? "key" : NULL;
        daemons[i].by_fabric = i >= FIRST_BY_FABRIC;
    }
    daemons_start(daemons, SHARED_COUNT);
}

static int run_criterion(int argc, char **argv) {
    struct criterion_test_set *tests = criterion_initialize();
    bool passed = !criterion_handle_args(argc, argv, true) || criterion_run_all_tests(tests);
    criterion_finalize(tests);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void pass_on(int signal) {
    kill(runner, signal);
}

/* Exported, or Criterion would divert its own default main in the workers, and not this one. */
__attribute__((visibility("default"))) int main(int argc, char **argv) {
    /* Not under $TMPDIR: a socket's path must be short, and open to other users. */
    char directory[] = "/tmp/slotcomm-test-XXXXXX";
    int origin = open(".", O_PATH | O_CLOEXEC);
    REQUIRE(mkdtemp(directory) && chmod(directory, 0755) == 0 && chdir(directory) == 0);
    use_built_programs();
    setenv(DIRECTORY_VARIABLE, directory, true);
    struct daemon daemons[SHARED_COUNT];
    start_shared(daemons);

    REQUIRE(fchdir(origin) == 0);
    runner = process_fork();
    if (runner == 0) {
        signal(SIGINT, SIG_DFL); /* a shell ignores it for a job in the background */
        return run_criterion(argc, argv);
    }
    signal(SIGINT, pass_on);
    signal(SIGTERM, pass_on);
    int status = process_wait(runner);

    if (!daemons_stop(daemons, SHARED_COUNT)) {
        warnx("FAILED: a shared daemon. SLOTCOMM_TEST_OWN_DAEMONS=1 shows which test harms it.");
        status = EXIT_FAILURE;
    }
    EXITS(0, "rm", "-rf", directory);
    return status;
}
