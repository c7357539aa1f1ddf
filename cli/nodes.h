/* A job's private daemons. Their logs are shown only if they fail. */
#ifndef CLI_NODES_H
#define CLI_NODES_H

#include "job.h"

#include <limits.h>

struct node {
    pid_t pid;  /* 0 once it has ended */
    int output; /* where it says that it is ready */
    char socket[PATH_MAX];
    char log[PATH_MAX];
};

struct nodes {
    struct node *all;
    int count;
    char *rendezvous; /* the first daemon's address, if they listen */
};

/* Starts the daemons and waits until they serve, or until `interruption` becomes readable. Call
 * nodes_stop even if it fails. */
bool nodes_start(struct nodes *nodes, const struct job *job, int interruption);

/* Whether a child that was reaped was one of the daemons. If so, its early end is reported. */
bool nodes_note_end(struct nodes *nodes, pid_t child, int wait_status);

/* Whether all that were still running ended cleanly. */
bool nodes_stop(struct nodes *nodes);

void nodes_remove_files(const struct job *job);

#endif
