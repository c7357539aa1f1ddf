/* Plays systemd for one daemon: holds its socket and its stored descriptors, and starts it again
 * whenever it ends, unless a file called "hold" is in the working directory. SIGTERM stops both. */
#ifndef TESTS_HARNESS_MANAGER_H
#define TESTS_HARNESS_MANAGER_H

#include "tests/harness/program.h"

struct program manager_start(const char *socket, const char *const arguments[]);

/* Whether a daemon's status shows a fault of its own. That ends its manager too. */
bool run_crashed(int status);

/* For a scenario that is `managed`. Sends the node's daemon a signal, and waits for its end. */
void end_run(int node, int signal);
/* The same, and waits until the next run serves. */
void next_run(int node, int signal);
pid_t pid_of_run(int node);

#endif
