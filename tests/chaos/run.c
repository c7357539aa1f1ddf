#include "tests/chaos/run.h"

#include "tests/chaos/cast.h"
#include "tests/chaos/census.h"
#include "tests/chaos/ledger.h"
#include "tests/chaos/network.h"
#include "tests/chaos/nodes.h"
#include "tests/chaos/storm.h"
#include "tests/harness/data.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TICK_US = 2000, HANG_MS = 20000, LARGEST_STORM = 60, FAULTS_IN_A_SEASON = 1000 };

static uint64_t longest_calm_ms;

static void tend(void) {
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
        cast_reap(child, shell_status(status));
        nodes_reap(child, shell_status(status));
    }
    nodes_tend();
    cast_tend();
    usleep(TICK_US);
}

static void print_daemons(void) {
    static const char *const TOPICS[] = {"peers", "waits", "groups", "locks", "sessions"};
    for (int node = 0; node < NODES; node++) {
        setenv("SLOTCOMM_SOCKET", ledger->nodes[node].socket, true);
        fprintf(stderr, "Node %d:\n", node);
        for (size_t i = 0; i < COUNT_OF(TOPICS); i++)
            fputs(RUN("timeout", "2", "slotcomm", TOPICS[i]).output, stderr);
    }
}

/* Gives the time that it took. */
static uint64_t tend_until(bool (*is_done)(void), void (*explain)(void), const char *complaint) {
    uint64_t start = elapsed_ms();
    for (tend(); !is_done(); tend())
        if (elapsed_ms() - start > HANG_MS) {
            print_daemons();
            explain();
            errx(EXIT_FAILURE, "%s after %d s", complaint, HANG_MS / 1000);
        }
    return elapsed_ms() - start;
}

/* With all faults mended, each client must finish its call, and then succeed in all of its work. */
static void await_recovery(void) {
    ledger->calm = ledger_serial();
    journal("CALM");
    uint64_t time = tend_until(cast_is_sound, cast_print, "a client still hangs or fails");
    longest_calm_ms = MAX(longest_calm_ms, time);
}

static void run_season(uint64_t *random, int faults) {
    int lasting_node = (int)random_below(random, NODES);
    ledger->dismissed = false;
    await_recovery();
    for (int count; faults > 0; faults -= count) {
        count = 1 + (int)random_below(random, LARGEST_STORM);
        count = MIN(count, faults);
        ledger->calm = 0;
        storm_begin(random_below(random, UINT64_MAX), count, lasting_node);
        while (!storm_advance())
            tend();
        await_recovery();
    }
    ledger->dismissed = true;
    journal("DISMISSAL");
    tend_until(cast_is_gone, cast_print, "a client has not ended");
    tend_until(census_matches, census_print, "a daemon is not back at its starting counts");
}

static void print_figures(uint64_t seed, int faults) {
    printf("Seed %" PRIu64 " passed: %d faults in %.1f s; %" PRIu64 " calls, of which %" PRIu64
           " failed; %" PRIu64 " MiB compared; %" PRIu64 " doubts settled; %" PRIu64
           " plans finished by survivors; the slowest recovery took %.1f s\n",
           seed, faults, (double)elapsed_ms() / 1000, ledger->calls, ledger->failed_calls,
           ledger->bytes_checked / MIB, ledger->doubts_settled, ledger->shrinks,
           (double)longest_calm_ms / 1000);
    storms_print();
    fflush(stdout);
    census_print();
}

/* Any twelve seeds in a row have all layouts. Nine members go through their nodes' leaders. */
void run_seed(uint64_t seed, int faults) {
    static const int MEMBERS[] = {3, 5, 9};
    REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    ledger_open();
    if (!network_open())
        _exit(EXIT_SKIPPED);
    nodes_start(seed % 2, seed % 4 >= 2);
    cast_choose(MEMBERS[seed % COUNT_OF(MEMBERS)], seed);
    ledger->dismissed = true;
    tend_until(census_begin, census_print, "the daemons have not connected");
    uint64_t random = seed;
    for (int left = faults; left > 0; left -= FAULTS_IN_A_SEASON)
        run_season(&random, MIN(left, FAULTS_IN_A_SEASON));
    nodes_stop();
    print_figures(seed, faults);
    _exit(EXIT_SUCCESS);
}
