/* The TCP connections of libfabric's tcp providers. Private to this folder.
 *
 * The native one has no call that ends one peer's operations: removing the address leaves them
 * pending, and closing the endpoint fails every peer's. It does end them when their connection
 * breaks, so the daemon notes whom each connection leads to, and breaks it. */
#pragma once

#include "proto/address.h"

/* Comes before the endpoint is opened. Screening turns silent callers away. Tracking needs it, and
 * is for the native provider. */
void connections_watch(bool screen, bool track);

/* Resets the connections to and from a fabric address, and discards the bytes that they hold. */
void connections_break(const struct address *peer);
