/* The examples of the one-sided toolkit, run as a user would. */
#include "tests/harness.h"

#include <signal.h>
#include <string.h>

static void check_converged(struct outcome outcome) {
    static const char WORDS[] = "relative residual ";
    CHECK_CONTAINS(outcome.output, WORDS);
    CHECK(strtod(strstr(outcome.output, WORDS) + strlen(WORDS), NULL) < 1e-6);
}

#define SCHWARZ(status, ...)                                                                       \
    EXITS(status, "slotcomm", "run", "-n", "3", "--nodes", "2", "schwarz", __VA_ARGS__)

SCENARIO(examples, schwarz_converges_in_each_way) {
    check_converged(SCHWARZ(0, "--"));
    check_converged(SCHWARZ(0, "--get", "--elementwise", "--float"));
    check_converged(SCHWARZ(0, "--async", "--get"));
    check_converged(SCHWARZ(0, "--async", "--elementwise", "--float"));
    SAYS(SCHWARZ(1, "--cycles", "1", "--overlap", "0"), errors, "no convergence");
}

static struct outcome solve_text(int status, const char *rest) {
    char text[256];
    file_write("a.mtx", text,
               (size_t)snprintf(text, sizeof text, "%%%%MatrixMarket matrix %s", rest));
    return EXITS(status, "schwarz", "a.mtx");
}

SCENARIO(examples, schwarz_reads_matrix_market_files_and_explains_bad_ones) {
    unsetenv("SLOTCOMM_GROUP");
    unsetenv("SLOTCOMM_RANK");
    unsetenv("SLOTCOMM_SIZE");
    check_converged(solve_text(0, "array real general\n2 2\n0\n1\n1e0\n0\n"));
    check_converged(
        solve_text(0, "Coordinate Integer Symmetric\r\n% note\r\n\r\n2 2 2\r\n2 1 3\r\n2 2 1"));
    check_converged(SCHWARZ(0, "a.mtx"));
    check_converged(solve_text(0, "array\u00a0real general\n1\u00a01\n2\u00a0\n"));
    SAYS(EXITS(1, "schwarz", "/dev/null"), errors, "is empty");
    SAYS(solve_text(1, "coordinate complex general\n"), errors, "complex");
    SAYS(solve_text(1, "coordinate real general\n2 3 1\n"), errors, "square");
    SAYS(solve_text(1, "coordinate real general\n1 1 1\n0 1 1\n"), errors, "line 3: the row is 0");
    SAYS(solve_text(1, "coordinate real general\n1 1 1\n1 1 1,5\n"), errors, "'1,5'");
    SAYS(solve_text(1, "coordinate real general\n2 2 2\n1 1 1\n"), errors, "cut short");
    SAYS(solve_text(1, "coordinate real general\n1 1 1\n1 1 1\n1 1 1\n"), errors, "more entries");
    SAYS(solve_text(1, "coordinate pattern general\n2 2 2\n1 1\n2 1\n"), errors, "singular");
}

SCENARIO(examples, tensor_allreduce_gets_every_sum_right) {
    SAYS(EXITS(0, "slotcomm", "run", "-n", "1", "tensor-allreduce"), output, "all sums are right");
    SAYS(EXITS(0, "slotcomm", "run", "-n", "5", "--nodes", "2", "tensor-allreduce"), output,
         "all sums are right");
}

BEHAVIOUR(examples, kv_cache_goes_on_when_a_client_dies) {
    setenv("SLOTCOMM_SOCKET", daemon_of(0)->socket, true);
    struct program server = START("kv-cache", "serve");
    char *token = strdup(program_read_line(&server));
    setenv("SLOTCOMM_SOCKET", daemon_of(me.node_count - 1)->socket, true);
    struct program doomed = START("kv-cache", "fetch", token, "100000000");
    CHECK_CONTAINS(program_read_line(&doomed), "arrived");
    struct program other = START("kv-cache", "fetch", token, "600");
    CHECK_CONTAINS(program_read_line(&other), "arrived");
    kill(doomed.pid, SIGKILL);
    outcome_check(HERE, program_finish(doomed), SIGNALLED + SIGKILL);
    outcome_check(HERE, program_finish(other), 0);
    SAYS(EXITS(0, "kv-cache", "fetch", token, "300"), output, "checked 300 batches");
    kill(server.pid, SIGINT);
    SAYS(outcome_check(HERE, program_finish(server), 0), errors, "going on without a client");
    free(token);
}
