#include "supervisor.h"

#include "nodes.h"
#include "process.h"
#include "ranks.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SECONDS_TO_END_UNASKED = 3, SECONDS_TO_OBEY_SIGNAL = 2 };

struct supervisor {
    const struct job *job;
    struct nodes nodes;
    struct ranks ranks;
    int signals; /* a signalfd */
    int status;
    bool ending; /* the ranks were signalled, so how they end is no longer their failure */
};

sigset_t supervisor_signals(void) {
    static const int interruptions[] = {SIGHUP, SIGINT, SIGQUIT};
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGALRM);
    sigaddset(&signals, SIGTERM);
    for (size_t i = 0; i < sizeof interruptions / sizeof *interruptions; i++) {
        struct sigaction action;
        sigaction(interruptions[i], NULL, &action);
        if (action.sa_handler != SIG_IGN) /* as under nohup */
            sigaddset(&signals, interruptions[i]);
    }
    return signals;
}

void supervisor_interrupt(pid_t supervisor, int signal, bool from_terminal) {
    sigqueue(supervisor, signal, (union sigval){.sival_int = from_terminal});
}

static void note_failure(struct supervisor *supervisor, int status) {
    if (supervisor->status != 0)
        return;
    supervisor->status = status;
    if (!supervisor->job->keep_going)
        alarm(SECONDS_TO_END_UNASKED);
}

static void note_end(struct supervisor *supervisor, pid_t child, int wait_status) {
    int rank = ranks_note_end(&supervisor->ranks, child);
    if (rank >= 0 && wait_status != 0 && !supervisor->ending) {
        char name[32];
        snprintf(name, sizeof name, "rank %d", rank);
        process_report(name, wait_status);
        note_failure(supervisor, process_exit_status(wait_status));
    }
    if (nodes_note_end(&supervisor->nodes, child, wait_status))
        note_failure(supervisor, EXIT_FAILURE);
}

/* SIGCHLDs merge, and the one that remains names the child that ended first. That one is taken
 * first, because the others have probably failed for want of it. */
static void reap_children(struct supervisor *supervisor, pid_t first) {
    int wait_status;
    if (waitpid(first, &wait_status, WNOHANG) > 0)
        note_end(supervisor, first, wait_status);
    for (pid_t child; (child = waitpid(-1, &wait_status, WNOHANG)) > 0;)
        note_end(supervisor, child, wait_status);
}

static void end_ranks(struct supervisor *supervisor, int signal, bool delivered) {
    if (supervisor->ending) {
        ranks_signal(&supervisor->ranks, SIGKILL);
        return;
    }
    supervisor->ending = true;
    if (!delivered)
        ranks_signal(&supervisor->ranks, signal);
    alarm(SECONDS_TO_OBEY_SIGNAL);
}

static void watch_ranks(struct supervisor *supervisor) {
    struct signalfd_siginfo event;
    while (supervisor->ranks.running > 0 && read(supervisor->signals, &event, sizeof event) > 0) {
        if (event.ssi_signo == SIGCHLD) {
            reap_children(supervisor, (pid_t)event.ssi_pid);
        } else if (event.ssi_signo == SIGALRM) {
            if (!supervisor->ending)
                warnx("ending the remaining ranks; --keep-going would let them run on");
            end_ranks(supervisor, SIGTERM, false);
        } else {
            end_ranks(supervisor, (int)event.ssi_signo, event.ssi_int);
        }
    }
}

/* Outlives a signal to the caller's process group and a closed or unwilling terminal, and inherits
 * the processes that the ranks orphan. */
static void outlast_job(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGTTOU);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    setpgid(0, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

int supervise(const struct job *job, const sigset_t *signals) {
    outlast_job();
    struct supervisor supervisor = {.job = job, .signals = signalfd(-1, signals, SFD_CLOEXEC)};
    if (supervisor.signals < 0)
        err(EXIT_FAILURE, "cannot start the job");

    if (nodes_start(&supervisor.nodes, job, supervisor.signals))
        supervisor.status = ranks_start(&supervisor.ranks, job, &supervisor.nodes);
    else
        supervisor.status = EXIT_FAILURE;
    if (supervisor.status != 0)
        end_ranks(&supervisor, SIGTERM, false);
    watch_ranks(&supervisor);

    if (!nodes_stop(&supervisor.nodes) && supervisor.status == 0)
        supervisor.status = EXIT_FAILURE;
    process_kill_descendants();
    nodes_remove_files(job);
    ranks_free(&supervisor.ranks);
    return supervisor.status;
}
