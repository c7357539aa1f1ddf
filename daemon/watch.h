/* A descriptor that the event loop watches. */
#pragma once

#include "proto/buffer.h"

struct watch;
typedef void watch_callback(void *context, int events);

/* Takes over `fd`. `events` are UV_READABLE and UV_WRITABLE; an error counts as both. */
struct watch *watch_open(int fd, int events, watch_callback *callback, void *context);
void watch_redirect(struct watch *watch, watch_callback *callback, void *context);
void watch_set(struct watch *watch, int events);
int watch_fd(const struct watch *watch);
/* Closes the descriptor at once; no callback follows. NULL is ignored. */
void watch_close(struct watch *watch);

/* Appends up to `most` bytes from the socket, if it has any. False once the other end is gone. */
bool watch_receive(const struct watch *watch, struct buffer *into, size_t most);

/* Accepts connections on a listening socket, which it takes over. When descriptors run out, it
 * frees a spare one to take the connection anyway, with `starved` set: the callback may then only
 * write a refusal and close it. */
struct acceptor;
struct acceptor *acceptor_open(int fd, void (*accepted)(int fd, bool starved));
void acceptor_close(struct acceptor *acceptor);
