/* Where a client can make the daemon call. The daemon may be able to reach what the client cannot,
 * so it is kept to the ports on which daemons listen. */
#pragma once

#include "proto/token.h"

/* For a daemon that listens, once it has its keys. */
void reach_open(bool port_was_picked);

/* Each refuses, or else lets the caller ask for the peer at the address. */
int reach_token(const struct token *token, uint32_t uid);
int reach_address(const struct address *address, uint32_t uid);
