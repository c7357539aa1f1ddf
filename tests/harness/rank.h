/* What a test's body can do: order events between ranks, and end or stop processes. None of it
 * goes through the library. */
#ifndef TESTS_HARNESS_RANK_H
#define TESTS_HARNESS_RANK_H

#include "tests/harness/daemon.h"

extern struct me {
    int rank, size, last;
    int node, node_count;
    const char *group_name; /* no other test has it */
    const char *directory;  /* the working directory */
    slotcomm_session *session;
    slotcomm_group *group;
} me;

/* There is one pipe for each pair of ranks and direction, so order is kept. */
void tell(int rank, const void *data, size_t size);
void hear(int rank, void *data, size_t size);
void notify(int rank);
void await(int rank);

/* A barrier of all ranks, none of which may have been killed. */
void meet(void);

bool is_asleep(int rank);

/* Takes a rank's notify, and then waits until it sleeps in the call that it makes next. */
void await_asleep(int rank);

/* Each returns once it has happened. A rank may kill itself. */
void kill_rank(int rank);
void stop_rank(int rank);
void continue_rank(int rank);

/* Makes a bad access notify a rank and then hang, which stops a call in the middle of a copy. */
void hang_at_fault(int rank);

/* These need own_daemons. A restart follows a kill, and gives a fresh daemon on the same port. */
void kill_daemon(int node);
void stop_daemon(int node);
void continue_daemon(int node);
void restart_daemon(int node);

const struct daemon *daemon_of(int node);
int node_of(int rank);

/* "rank N", as error sentences name it. It lasts until the next call. */
const char *name_of(int rank);

/* These leave NULL in `me`, so that the harness does not do it again. */
void leave_group(void);
void close_session(void);

/* Goes on as another user, with a new session and no group. It needs root. */
void become_user(uid_t user);

/* Runs `function` in `count` threads at once, with their numbers, and waits for them. */
void in_threads(int count, void (*function)(int thread, void *argument), void *argument);

#endif
