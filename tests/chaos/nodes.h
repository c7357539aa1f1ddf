/* The daemon of each node, and what can be done to it. One that ends is started again. */
#ifndef TESTS_CHAOS_NODES_H
#define TESTS_CHAOS_NODES_H

#include "tests/harness/daemon.h"

enum { PEER_TIMEOUT_MS = 400 };

/* Daemons run as under systemd, but for the last if `one_by_hand`. Returns once they all serve. */
void nodes_start(bool by_fabric, bool one_by_hand);
/* Fails unless they all end cleanly. */
void nodes_stop(void);

/* `pid` is its manager's, if it has one. */
const struct daemon *node_daemon(int node);

/* False if no run of the daemon is there to get it. */
bool node_signal(int node, int signal);
/* While it is held, a daemon that ends is not started again. */
void node_hold(int node, bool held);
/* Kills the daemon together with its manager, which is what a reboot does to its state. */
bool node_wipe(int node);

/* Takes note if the child was a node's, and fails if it crashed. */
void nodes_reap(pid_t child, int status);
/* Starts what has ended, and copies the daemons' logs into the journal. */
void nodes_tend(void);

#endif
