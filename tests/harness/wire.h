/* Sockets on which a test speaks the protocol itself, as a client or as a caller on the network. */
#ifndef TESTS_HARNESS_WIRE_H
#define TESTS_HARNESS_WIRE_H

#include "proto/frame.h"
#include "tests/harness/daemon.h"

/* Both connect to the daemon's Unix socket, and the second says hello. */
int wire_dial(const struct daemon *daemon);
int wire_greet(const struct daemon *daemon);

/* Connects to HOST:PORT. */
int wire_call(const char *address);
/* Listens on a free port of loopback. */
int wire_listen(struct address *out);

void wire_say(int fd, struct message message);
/* The next frame, whose text and data last until the next call. `descriptor` may be NULL. */
struct message wire_hear(int fd, int *descriptor);
struct message wire_ask(int fd, struct message request, int *descriptor);
/* The same for a request that must not fail. */
struct message wire_get(int fd, struct message request, int *descriptor);

/* Waits for the connection's end, before which nothing may arrive, and closes it. */
void wire_await_end(int fd);

#endif
