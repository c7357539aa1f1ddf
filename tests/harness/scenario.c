/* Criterion's side of a test. All else happens in a child, the director, whose stderr becomes the
 * failure's message. */
#include "tests/harness/stage.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void complete_layout(struct scenario *scenario) {
    int ranks = 0;
    for (int node = 0; node < MOST_NODES; node++) {
        ranks += scenario->ranks_on[node];
        if (scenario->ranks_on[node] > 0 && scenario->nodes <= node)
            scenario->nodes = node + 1;
    }
    int nodes = scenario->nodes = scenario->nodes ?: 1;
    scenario->ranks = ranks ?: scenario->ranks ?: 1;
    REQUIRE(nodes <= MOST_NODES && scenario->ranks <= MOST_RANKS);
    for (int node = 0; node < nodes && ranks == 0; node++)
        scenario->ranks_on[node] =
            (node + 1) * scenario->ranks / nodes - node * scenario->ranks / nodes;
}

void scenario_run(struct scenario scenario, void (*body)(void)) {
    if (scenario.needs_root && geteuid() != 0)
        cr_skip_test("it needs root");
    complete_layout(&scenario);
    if (scenario.nodes == 1 && getenv("SLOTCOMM_TEST_ACROSS_NODES"))
        cr_skip_test("it uses no fabric");
    scenario.own_daemons |= scenario.managed || getenv("SLOTCOMM_TEST_OWN_DAEMONS") != NULL;

    int errors = memfd_create("errors", MFD_CLOEXEC);
    REQUIRE(errors >= 0 && fcntl(errors, F_SETFL, O_APPEND) == 0);
    pid_t director = process_fork();
    if (director == 0) {
        REQUIRE(setsid() > 0 && dup2(errors, STDERR_FILENO) >= 0);
        REQUIRE(freopen("/dev/null", "r", stdin));
        direct(&scenario, body);
    }

    /* Until it is reaped, its id still names its process group and no other. */
    siginfo_t ended;
    REQUIRE(waitid(P_PID, director, &ended, WEXITED | WNOWAIT) == 0);
    kill(-director, SIGKILL);
    int status = process_wait(director);
    char report[OUTPUT_SIZE];
    read_tail(errors, report);
    close(errors);
    cr_assert_eq(status, EXIT_SUCCESS, "%s", report);
}
