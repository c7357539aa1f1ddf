/* The TCP connections of libfabric's tcp providers. Private to this folder.
 *
 * The providers take any caller for whom it claims to be, and trust what it sends. So each call
 * carries a pass that only the two daemons know, and no other caller reaches the provider.
 *
 * Nor can they be asked to end one peer's operations: the native one leaves them pending, and the
 * one of 1.17 frees a half-received read twice. Both cope with a connection that breaks, so the
 * daemon notes whom each one leads to, and breaks it. */
#pragma once

#include "daemon/fabric/provider.h"
#include "proto/token.h"

/* Comes before the endpoint is opened. */
void connections_watch(enum sockets_kind sockets);

/* A daemon of protocol 1.0 has a pass of zeros, and is known by its address. */
void connections_admit(const struct address *peer, const struct secret *pass);

/* Undoes that. It resets the peer's connections, which discards the bytes that they hold, and calls
 * `progress` until the provider has closed them. */
void connections_break(const struct address *peer, void (*progress)(void));
