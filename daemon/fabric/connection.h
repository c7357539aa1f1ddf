/* The TCP connections of libfabric's tcp providers, which carry passes (see partner.h). Private to
 * this folder.
 *
 * Neither provider can be asked to end one peer's operations: the native one leaves them pending,
 * and the one of 1.17 frees a half-received read twice. Both cope with a connection that breaks, so
 * the daemon notes whom each one leads to, and breaks it. */
#pragma once

#include "daemon/fabric/partner.h"
#include "daemon/fabric/provider.h"

/* Comes before the endpoint is opened. */
void connections_watch(enum sockets_kind sockets);

/* Resets the connections to and from its address, which discards the bytes that they hold, and
 * calls `progress` until the provider has closed them. */
void connections_break(const struct partner *partner, void (*progress)(void));
