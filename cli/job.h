/* What `slotcomm run` was asked to start. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include <signal.h>
#include <stdbool.h>

struct job {
    char **program; /* its name and arguments */
    int rank_count;
    int node_count; /* private daemons; none where the running one serves */
    bool networked; /* the private daemons listen on loopback */
    bool keep_going;
    char *name;      /* of the group; no other run has it */
    char *directory; /* for the private daemons' sockets and key */
    /* The ranks get these from the caller of `run`, as if it had started them itself. */
    pid_t process_group;
    sigset_t signal_mask;
};

#endif
