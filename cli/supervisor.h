/* The parent of a job's ranks and private daemons. It decides when they must end. */
#ifndef CLI_SUPERVISOR_H
#define CLI_SUPERVISOR_H

#include "job.h"

/* The signals that the supervisor waits for. They must be blocked before it starts. */
sigset_t supervisor_signals(void);

/* Runs the job, leaves nothing of it behind, and gives the first failing exit status, or 0. */
int supervise(const struct job *job, const sigset_t *signals);

/* Asks a supervisor to end its job. A signal from the terminal has reached the ranks already. */
void supervisor_interrupt(pid_t supervisor, int signal, bool from_terminal);

#endif
