/* The processes of a job's ranks. They share the caller's output; rank 0 has its input too. */
#ifndef CLI_RANKS_H
#define CLI_RANKS_H

#include "nodes.h"

struct ranks {
    pid_t *pids; /* 0 for a rank that has ended */
    int started;
    int running;
};

/* Gives 0, or the exit status for a rank that could not start. Earlier ones then still run. */
int ranks_start(struct ranks *ranks, const struct job *job, const struct nodes *nodes);

/* Gives the rank of a child that was reaped, or -1 if it was no rank. */
int ranks_note_end(struct ranks *ranks, pid_t child);

void ranks_signal(const struct ranks *ranks, int signal);
void ranks_free(struct ranks *ranks);

#endif
