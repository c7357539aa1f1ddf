/* One network namespace for each node, joined by a router in the director's own new namespace.
 * Nothing in them can reach a real network. */
#ifndef TESTS_CHAOS_NETWORK_H
#define TESTS_CHAOS_NETWORK_H

#include <stdbool.h>

#define NODE_HOST "10.77.%d.1"

enum { OUTSIDE = -1 };

enum cut {
    CUT_BOTH_WAYS,
    CUT_ONE_WAY,
    CUT_RESET,  /* connections are reset, so both daemons learn of it at once and live on */
    CUT_FABRIC, /* only the fabric's port is silent */
};

/* False if this process may not make namespaces. */
bool network_open(void);

/* Moves the caller, and so its later children, to a node or OUTSIDE. */
void network_enter(int node);

void network_cut(enum cut cut, int from, int to);
void network_heal(enum cut cut, int from, int to);

#endif
