/* The daemon stands in for the C library's listen(), accept() and connect(), as sockets.c does for
 * socket(). Only the loop's thread calls them. */
#include "daemon/fabric/connection.h"

#include "daemon/log.h"
#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <uthash.h>

#define STAND_IN __attribute__((visibility("default")))

enum { REQUEST_PATIENCE_SECONDS = 4 };

/* How a caller begins. Several daemons can share a host, and only this tells them apart. */
struct connection_request {
    uint8_t control_header[32];
    uint8_t version, features;
    uint8_t port[2]; /* on which its own endpoint listens */
};

/* It outlasts its socket, until the number is used again or the peer is removed. */
struct connection {
    int fd;
    uint64_t cookie;
    struct address peer;
    UT_hash_handle hh;
};

static bool screening, tracking;
static struct connection *connections;

/* The kernel gives no two sockets the same. 0 if `fd` is no socket. */
static uint64_t cookie_of(int fd) {
    uint64_t cookie = 0;
    getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &(socklen_t){sizeof cookie});
    return cookie;
}

static void note(int fd, struct address peer) {
    struct connection *connection;
    HASH_FIND_INT(connections, &fd, connection);
    if (!connection) {
        connection = NEW(struct connection);
        connection->fd = fd;
        HASH_ADD_INT(connections, fd, connection);
    }
    connection->cookie = cookie_of(fd);
    connection->peer = peer;
}

void connections_watch(bool screen, bool track) {
    screening = screen;
    tracking = track;
}

void connections_break(const struct address *peer) {
    struct connection *connection, *next;
    HASH_ITER (hh, connections, connection, next) {
        if (!address_equal(&connection->peer, peer))
            continue;
        if (cookie_of(connection->fd) == connection->cookie) {
            /* Dissolving empties both queues, which shutting down would still deliver. Shutting
             * down then makes the socket readable, so that the provider notices. */
            struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
            syscall(SYS_connect, connection->fd, &nowhere, sizeof nowhere);
            shutdown(connection->fd, SHUT_RDWR);
        }
        HASH_DEL(connections, connection);
        free(connection);
    }
}

/* Holds each caller back until its request has arrived, so that accept() can read it. */
STAND_IN int listen(int fd, int backlog) {
    if (screening)
        setsockopt(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){REQUEST_PATIENCE_SECONDS},
                   sizeof(int));
    return (int)syscall(SYS_listen, fd, backlog);
}

/* A caller that does not say who it is would hold a descriptor for ever, and is turned away. */
STAND_IN int accept(int listener, struct sockaddr *address, socklen_t *size) {
    int fd = accept4(listener, address, size, 0);
    if (fd < 0 || !screening)
        return fd;
    union socket_address caller;
    struct connection_request request;
    if (getpeername(fd, &caller.any, &(socklen_t){sizeof caller}) ||
        recv(fd, &request, sizeof request, MSG_PEEK | MSG_DONTWAIT) != sizeof request) {
        close(fd);
        errno = ECONNABORTED;
        return -1;
    }
    struct address peer = address_from_socket(&caller.any);
    memcpy(peer.port, request.port, sizeof peer.port);
    if (tracking)
        note(fd, peer);
    return fd;
}

STAND_IN int connect(int fd, const struct sockaddr *address, socklen_t size) {
    if (tracking && (address->sa_family == AF_INET || address->sa_family == AF_INET6))
        note(fd, address_from_socket(address));
    return (int)syscall(SYS_connect, fd, address, size);
}
