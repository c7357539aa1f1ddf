/* slotcomm run: reads the command line and stands in for the job towards the caller.
 *
 * A second process, the supervisor, does the work. Whichever of the two is killed, the other ends
 * the job and removes its files. */
#include "command.h"
#include "nodes.h"
#include "process.h"
#include "random.h"
#include "supervisor.h"

#include <err.h>
#include <getopt.h>
#include <slotcomm.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_RANKS = 65536, MOST_NODES = 256, NAME_DIGITS = 16 };

static int parse_count(const char *option, const char *text, int most) {
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 1 || count > most)
        usage_error("run: %s takes a number from 1 to %d, not '%s'", option, most, text);
    return (int)count;
}

static void parse_arguments(struct job *job, int argc, char **argv) {
    static const struct option options[] = {
        {"nodes", required_argument, NULL, 'N'},
        {"keep-going", no_argument, NULL, 'k'},
        HELP_OPTION,
        {0},
    };
    for (int option; (option = next_option(argc, argv, "+hn:", options)) != -1;) {
        if (option == 'n')
            job->rank_count = parse_count("-n", optarg, MOST_RANKS);
        else if (option == 'N')
            job->node_count = parse_count("--nodes", optarg, MOST_NODES);
        else
            job->keep_going = true;
    }
    if (job->rank_count == 0)
        usage_error("run: say how many ranks to start, with -n");
    if (optind == argc)
        usage_error("run: name the program to start");
    job->program = argv + optind;
    job->networked = job->node_count > 0;
}

static bool daemon_is_running(void) {
    slotcomm_session *session;
    int error = slotcomm_connect(NULL, &session);
    if (error == SLOTCOMM_ENODAEMON)
        return false;
    if (error)
        errx(EXIT_FAILURE, "%s", slotcomm_last_error());
    slotcomm_close(session);
    return true;
}

static void name_job(struct job *job) {
    char digits[NAME_DIGITS + 1];
    random_hex(digits, sizeof digits);
    const char *temporary = getenv("TMPDIR");
    if (!temporary || *temporary != '/') /* ranks may change their directory */
        temporary = P_tmpdir;
    if (asprintf(&job->name, "run-%s", digits) < 0 ||
        asprintf(&job->directory, "%s/slotcomm-%s", temporary, job->name) < 0)
        err(EXIT_FAILURE, "cannot name the job");
}

/* Gives the supervisor's wait status, and in `interruption` the last signal that was passed on. */
static int relay_signals(pid_t supervisor, const sigset_t *signals, int *interruption) {
    int status;
    while (waitpid(supervisor, &status, WNOHANG) == 0) {
        siginfo_t signal;
        if (sigwaitinfo(signals, &signal) < 0 || signal.si_signo == SIGCHLD)
            continue;
        *interruption = signal.si_signo;
        supervisor_interrupt(supervisor, signal.si_signo, signal.si_code == SI_KERNEL);
    }
    return status;
}

int command_run(int argc, char **argv) {
    static struct job job;
    parse_arguments(&job, argc, argv);
    name_job(&job);
    if (!job.networked && !daemon_is_running()) {
        warnx("no daemon is running, so this job gets a private one");
        job.node_count = 1;
    }

    sigset_t signals = supervisor_signals();
    signal(SIGCHLD, SIG_DFL); /* if the caller ignores it, children leave no status */
    sigprocmask(SIG_BLOCK, &signals, &job.signal_mask);
    job.process_group = getpgrp();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t supervisor = process_fork(SIGTERM);
    if (supervisor < 0)
        err(EXIT_FAILURE, "cannot start the job");
    if (supervisor == 0)
        return supervise(&job, &signals);

    int interruption = 0;
    int status = relay_signals(supervisor, &signals, &interruption);
    if (WIFSIGNALED(status)) {
        process_report("the job's supervisor", status);
        process_kill_descendants();
        nodes_remove_files(&job);
    }
    if (interruption) { /* a shell stops its script only if we die of the signal ourselves */
        sigprocmask(SIG_SETMASK, &job.signal_mask, NULL);
        raise(interruption);
        return EXIT_SIGNALLED + interruption;
    }
    return process_exit_status(status);
}
