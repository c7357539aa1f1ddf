/* A slotcommd of this build, on a socket of the test's. Those that listen choose their provider,
 * which must be SLOTCOMM_TEST_PROVIDER if that is set. */
#ifndef TESTS_HARNESS_DAEMON_H
#define TESTS_HARNESS_DAEMON_H

#include "tests/harness/program.h"

struct daemon {
    char socket[108];
    const char *key_file; /* NULL: it serves its own node only */
    bool by_fabric;       /* --small-ops fabric */
    bool managed;         /* `program` is then its manager */
    char address[64];     /* HOST:PORT; if it is empty at the launch, a free port is taken */
    pid_t pid;            /* 0 unless it runs */
    struct program program;
};

/* Where daemons listen: on loopback, or at SLOTCOMM_TEST_HOST. */
const char *daemon_host(void);

/* An adapter pins memory, and moves bulk data even while its daemon is stopped. */
bool daemons_use_adapter(void);

/* Only describes a daemon, whose socket is `name` in `directory`. */
struct daemon daemon_at(const char *directory, const char *name);

/* Starts daemons side by side, and returns once they all serve. */
void daemons_start(struct daemon *daemons, int count);

/* Learns the pid and the address of a daemon that another process started. */
void daemon_identify(struct daemon *daemon);

slotcomm_session *daemon_connect(const struct daemon *daemon);
void daemon_kill(struct daemon *daemon);

/* Ends those that run, and tells whether all ended cleanly. The logs of the others are printed. */
bool daemons_stop(struct daemon *daemons, int count);

void daemon_print_log(const struct daemon *daemon);

#endif
