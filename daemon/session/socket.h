/* Guards for a client's socket. A client can send descriptors along with its bytes, and whoever
 * drops the last reference to a lingering TCP socket sleeps for as long as its maker likes. */
#pragma once

#include "daemon/memory/user.h"
#include "proto/buffer.h"

enum peek { PEEK_OPEN, PEEK_ENDED, PEEK_DESCRIPTORS };

/* Appends up to `most` bytes, which the socket keeps until they are skipped. Those that came with
 * descriptors must not be skipped. */
enum peek socket_peek(int fd, struct buffer *into, size_t most);

/* A client's socket is closed between these two, which cut such a sleep short. */
void socket_closing_begins(void);
void socket_closing_ends(void);

/* The kernel limits the descriptors in all of the daemon's unread replies together. So if the
 * socket of a session that ends holds any, this takes the session's charge over until they are
 * gone. */
void socket_charge_while_unread(int fd, struct charge *charge);
/* Returns the charges that are due; a timer does so too. */
void sockets_sweep(void);
