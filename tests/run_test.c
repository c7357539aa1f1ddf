/* slotcomm run. */
#include "tests/harness.h"

#include <pty.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define RUN_SHELL(...) "slotcomm", "run", __VA_ARGS__, "sh", "-c"

static const char COMMAND[] = PROGRAM_DIR "/slotcomm";

/* Each rank starts a child of its own, says who its parent is, and stays. */
static const char LINGER[] = "tail -f /dev/null >/dev/null & echo $PPID; wait";

/* Has run's files made in ./tmp, and all that it orphans become children of this process. */
static void watch_for_leftovers(void) {
    char path[128];
    snprintf(path, sizeof path, "%s/tmp", me.directory);
    CHECK(mkdir(path, 0700) == 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    setenv("TMPDIR", path, true);
}

static void check_nothing_left(void) {
    CHECK_EQUAL(waitpid(-1, NULL, WNOHANG), -1);
    CHECK(rmdir("tmp") == 0);
}

/* Gives the job once both ranks run, and their parent in `supervisor`. */
static struct program start_lingering_job(pid_t *supervisor) {
    watch_for_leftovers();
    struct program job = START(RUN_SHELL("-n", "2", "--nodes", "2"), LINGER);
    program_read_line(&job);
    *supervisor = (pid_t)strtol(program_read_line(&job), NULL, 10);
    CHECK(*supervisor > 1);
    return job;
}

SCENARIO(run, it_uses_the_running_daemon_and_passes_output_on) {
    struct outcome outcome =
        EXITS(0, RUN_SHELL("-n", "3"),
              "echo $SLOTCOMM_RANK of $SLOTCOMM_SIZE at $SLOTCOMM_SOCKET; echo -n e >&2");
    for (int rank = 0; rank < 3; rank++) {
        char line[200];
        snprintf(line, sizeof line, "%d of 3 at %s\n", rank, daemon_of(0)->socket);
        CHECK_CONTAINS(outcome.output, line);
    }
    CHECK_TEXT(outcome.errors, "eee");
}

SCENARIO(run, options_after_the_program_are_the_programs) {
    SAYS(EXITS(0, "slotcomm", "run", "-n1", "echo", "--nodes", "two words", "-n"), output,
         "--nodes two words -n\n");
}

SCENARIO(run, only_the_first_rank_has_the_input) {
    struct outcome outcome =
        EXITS(0, "sh", "-c", "echo hi | slotcomm run -n 3 sh -c 'sed s/^/$SLOTCOMM_RANK/'");
    CHECK_TEXT(outcome.output, "0hi\n");
}

SCENARIO(run, every_job_has_a_name_of_its_own) {
    struct outcome first = EXITS(0, RUN_SHELL("-n", "1"), "echo $SLOTCOMM_GROUP");
    struct outcome second = EXITS(0, RUN_SHELL("-n", "1"), "echo $SLOTCOMM_GROUP");
    CHECK(strcmp(first.output, second.output) != 0);
}

SCENARIO(run, without_a_daemon_it_starts_the_one_beside_it_and_says_so) {
    watch_for_leftovers();
    setenv("SLOTCOMM_SOCKET", "nobody-listens", true);
    setenv("PATH", "/nowhere", true);
    SAYS(EXITS(0, COMMAND, "run", "-n", "2", COMMAND, "status"), errors, "private");
    check_nothing_left();
}

SCENARIO(run, nodes_take_neighbouring_ranks) {
    watch_for_leftovers();
    struct outcome outcome = EXITS(0, RUN_SHELL("-n", "5", "--nodes", "2"),
                                   "echo $SLOTCOMM_SOCKET $SLOTCOMM_RENDEZVOUS >$SLOTCOMM_RANK");
    CHECK_TEXT(outcome.errors, "");
    EXITS(0, "sh", "-c", "cmp 0 1 && cmp 1 2 && ! cmp 2 3 && cmp 3 4 && grep 127.0.0.1: 4");
    check_nothing_left();
}

SCENARIO(run, a_daemon_on_the_path_that_fails_is_reported_with_its_log) {
    static const char daemon[] = "#!/bin/sh\necho no fabric today >&2\nexit 9\n";
    watch_for_leftovers();
    file_write("slotcommd", daemon, strlen(daemon));
    CHECK(chmod("slotcommd", 0700) == 0 && mkdir("alone", 0700) == 0);
    EXITS(0, "cp", COMMAND, "alone");
    setenv("LD_LIBRARY_PATH", PROGRAM_DIR "/../lib", true);
    setenv("PATH", me.directory, true);
    SAYS(EXITS(1, "alone/slotcomm", "run", "-n", "1", "--nodes", "1", "/bin/true"), errors,
         "status 9\nno fabric today");
    check_nothing_left();
}

SCENARIO(run, a_program_that_cannot_start_is_reported_once) {
    struct outcome outcome = EXITS(127, "slotcomm", "run", "-n", "3", "./missing");
    CHECK_TEXT(outcome.errors, "slotcomm: cannot start ./missing: No such file or directory\n");
}

SCENARIO(run, the_first_failure_gives_the_status_and_others_may_finish) {
    static const char script[] = "if [ $SLOTCOMM_RANK = 1 ]; then echo $$ >pid; exit 7; fi;"
                                 "until [ -s pid ] && ! kill -0 $(cat pid) 2>/dev/null; do :; done;"
                                 "echo -n x >>finished; exit 3";
    SAYS(EXITS(7, RUN_SHELL("-n", "3", "--keep-going"), script), errors,
         "rank 1 exited with status 7");
    SAYS(EXITS(0, "cat", "finished"), output, "xx");
}

SCENARIO(run, a_killed_rank_is_named) {
    SAYS(EXITS(SIGNALLED + SIGKILL, RUN_SHELL("-n", "2"), "[ $SLOTCOMM_RANK = 0 ] || kill -9 $$"),
         errors, "rank 1 was killed by signal 9");
}

/* Rank 1 fails, and rank 0 will not end by itself, nor when it is asked to. */
static const char STUBBORN[] =
    "[ $SLOTCOMM_RANK = 0 ] || exit 5; trap '' TERM; echo $$; exec tail -f /dev/null";

SCENARIO(run, after_a_failure_the_others_are_ended_unless_it_keeps_going) {
    watch_for_leftovers();
    struct program patient = START(RUN_SHELL("-n", "2", "--keep-going"), STUBBORN);
    pid_t survivor = (pid_t)strtol(program_read_line(&patient), NULL, 10);
    SAYS(EXITS(5, RUN_SHELL("-n", "2"), STUBBORN), errors, "ending the remaining ranks");

    CHECK(survivor > 1 && kill(survivor, SIGUSR1) == 0);
    SAYS(outcome_check(HERE, program_finish(patient), 5), errors, "(User defined signal 1)");
    check_nothing_left();
}

SCENARIO(run, an_interruption_leaves_nothing) {
    pid_t supervisor;
    struct program job = start_lingering_job(&supervisor);
    kill(job.pid, SIGINT);
    struct outcome outcome = outcome_check(HERE, program_finish(job), SIGNALLED + SIGINT);
    CHECK_TEXT(outcome.errors, "");
    check_nothing_left();
}

SCENARIO(run, control_c_on_a_terminal_leaves_nothing) {
    watch_for_leftovers();
    int terminal;
    pid_t job = forkpty(&terminal, NULL, NULL, NULL);
    if (job == 0) {
        execlp("slotcomm", RUN_SHELL("-n", "1", "--nodes", "1"), LINGER, NULL);
        _exit(EXIT_FAILURE);
    }
    CHECK(job > 0 && read(terminal, &(char){0}, 1) == 1 && write(terminal, "\003", 1) == 1);
    CHECK_EQUAL(process_wait(job), SIGNALLED + SIGINT);
    check_nothing_left();
}

SCENARIO(run, being_killed_leaves_nothing) {
    pid_t supervisor;
    struct program job = start_lingering_job(&supervisor);
    kill(job.pid, SIGKILL);
    outcome_check(HERE, program_finish(job), SIGNALLED + SIGKILL);
    process_wait(supervisor);
    check_nothing_left();
}

SCENARIO(run, a_killed_supervisor_leaves_nothing) {
    pid_t supervisor;
    struct program job = start_lingering_job(&supervisor);
    kill(supervisor, SIGKILL);
    outcome_check(HERE, program_finish(job), SIGNALLED + SIGKILL);
    check_nothing_left();
}
