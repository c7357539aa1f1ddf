/* Inside the harness: what a test's director shares with the ranks, which are its children. */
#ifndef TESTS_HARNESS_STAGE_H
#define TESTS_HARNESS_STAGE_H

#include "tests/harness/daemon.h"
#include "tests/harness/scenario.h"

/* Only a parent can wait for a process to stop or end, so ranks ask the director. */
struct order {
    enum verb {
        KILL_RANK,
        STOP_RANK,
        CONTINUE_RANK,
        KILL_DAEMON,
        STOP_DAEMON,
        CONTINUE_DAEMON,
        RESTART_DAEMON,
        MEET, /* answered to all at once, so that none is stopped or killed while others need it */
        FINISH, /* answered once all living ranks have sent it */
    } verb;
    int target;
    int sender;
};

/* It lies in shared memory. Only the director writes it, but for `latest_check`. */
struct stage {
    struct scenario scenario;
    char directory[64];
    struct daemon daemons[MOST_NODES];
    int orders[2];
    struct actor {
        pid_t pid;
        int node;
        int pidfd; /* -1 once it has ended */
        bool finished;
        int answers[2];
        int from[MOST_RANKS][2]; /* a pipe from each rank */
        struct place latest_check;
    } ranks[MOST_RANKS];
};

/* director.c: sets the stage, runs the test and exits with its verdict. */
_Noreturn void direct(const struct scenario *scenario, void (*body)(void));

/* rank.c */
_Noreturn void rank_play(struct stage *shared, int rank, void (*body)(void));

/* main.c: the directory of the whole run, and the daemons that its tests share. */
const char *run_directory(void);
struct daemon shared_daemon(const struct scenario *scenario, int node);

#endif
