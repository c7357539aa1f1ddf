/* The layout of a test: its ranks, its daemons and what they start with. */
#ifndef TESTS_HARNESS_SCENARIO_H
#define TESTS_HARNESS_SCENARIO_H

#include <stdbool.h>

enum { MOST_NODES = 3, MOST_RANKS = 16 };

struct scenario {
    int ranks;                /* spread evenly, in order; default 1 */
    int nodes;                /* default 1, and that one does not listen */
    int ranks_on[MOST_NODES]; /* in place of both: an uneven layout, such as {1, 4, 2} */
    bool by_fabric;           /* daemons run with --small-ops fabric */
    /* For a test that stops or kills daemons, or counts what they hold. Other tests share daemons,
     * which are slow to start; SLOTCOMM_TEST_OWN_DAEMONS=1 gives every test its own. */
    bool own_daemons;
    bool managed;     /* its own daemons run as under systemd; see manager.h */
    bool foreign_key; /* the last node has another cluster key; needs own_daemons */
    bool unjoined;    /* the body starts without a group */
    bool needs_root;  /* skipped for other users */
};

/* Fails the Criterion test unless every rank that was not killed on purpose finishes `body` in
 * time, all daemons stay healthy and no process is left. */
void scenario_run(struct scenario scenario, void (*body)(void));

#endif
