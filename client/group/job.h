/* What a launcher tells its processes through their environment. */
#pragma once

#include "client/core/session.h"

struct job {
    char name[MAX_NAME + 1]; /* unlike that of any other running job */
    char head[NI_MAXHOST];   /* the host where it was started, or its first */
};

struct launcher {
    const char *name;
    const char *mark;        /* a variable that only it sets */
    const char *rank, *size; /* variables */
    /* Each gives false if the environment does not say. `own` is this node's address. */
    bool (*is_on_one_node)(void);
    bool (*describe)(const struct address *own, struct job *job);
};

/* The innermost launcher of this process, or NULL. */
const struct launcher *launcher_find(void);
