/* The TCP connections of libfabric's native tcp provider. Private to this folder.
 *
 * That provider has no call that ends one peer's operations: removing the address leaves them
 * pending, and closing the endpoint fails every peer's. It does end them when their connection
 * breaks, so the daemon notes whom each connection leads to, and breaks it. */
#pragma once

#include "proto/address.h"

/* To be turned on before the endpoint is opened. */
void connections_track(bool on);

/* Resets the connections to and from a fabric address, and discards the bytes that they hold. */
void connections_break(const struct address *peer);
