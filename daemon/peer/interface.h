/* Turns the listen setting into addresses of this node. */
#pragma once

#include "proto/address.h"

/* Takes a host, an interface or a subnet, each with or without a port. Gives what to bind, and what
 * to tell peers, which differs for a wildcard. */
int interface_resolve(const char *listen, uint16_t port, struct address *bound,
                      struct address *told);
