/* The daemon stands in for the C library's listen(), accept(), connect() and send(), as sockets.c
 * does for socket(). Only the loop's thread calls them. */
#include "daemon/fabric/connection.h"

#include "daemon/log.h"
#include "proto/value.h"
#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <uthash.h>

enum { REQUEST_PATIENCE_SECONDS = 4 };
/* The provider notices a break once it has handled its backlog, which is far shorter than this. */
enum { MOST_POLLS = 4096 };

/* How a caller begins. Its port is that of its own endpoint. */
struct connection_request {
    uint8_t kind_and_size[8];
    struct secret pass; /* in two fields that the providers neither set nor read */
    uint8_t byte_order[8];
    uint8_t versions[2];
    uint16_t native_port; /* in network order */
    uint16_t rxm_port;
};

/* It outlasts its socket, until the number is used again or the partner is removed. */
struct connection {
    int fd;
    uint64_t cookie;
    const struct partner *partner;
    bool owes_pass;
    UT_hash_handle hh;
};

static enum sockets_kind watched;
static struct connection *connections;

/* The kernel gives no two sockets the same. 0 if `fd` is no socket. */
static uint64_t cookie_of(int fd) {
    uint64_t cookie = 0;
    getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &(socklen_t){sizeof cookie});
    return cookie;
}

static bool is_open(const struct connection *connection) {
    return cookie_of(connection->fd) == connection->cookie;
}

static void note(int fd, const struct partner *partner, bool owes_pass) {
    struct connection *connection;
    HASH_FIND_INT(connections, &fd, connection);
    if (!connection) {
        connection = NEW(struct connection);
        connection->fd = fd;
        HASH_ADD_INT(connections, fd, connection);
    }
    connection->cookie = cookie_of(fd);
    connection->partner = partner;
    connection->owes_pass = owes_pass;
}

void connections_watch(enum sockets_kind sockets) {
    watched = sockets;
}

/* Dissolving empties both queues, which shutting down would still deliver. Shutting down then makes
 * the socket readable, so that the provider notices. */
static void reset(int fd) {
    struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    syscall(SYS_connect, fd, &nowhere, sizeof nowhere);
    shutdown(fd, SHUT_RDWR);
}

void connections_break(const struct partner *partner, void (*progress)(void)) {
    /* Progress may note other connections, so the search begins anew after it. */
    for (struct connection *connection = connections; connection;) {
        if (!address_equal(&connection->partner->address, &partner->address)) {
            connection = connection->hh.next;
            continue;
        }
        HASH_DEL(connections, connection);
        if (is_open(connection))
            reset(connection->fd);
        for (int polls = 0; polls < MOST_POLLS && is_open(connection); polls++)
            progress();
        free(connection);
        connection = connections;
    }
}

/* Holds each caller back until its request has arrived, so that accept() can read it. */
STAND_IN int listen(int fd, int backlog) {
    if (watched)
        setsockopt(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){REQUEST_PATIENCE_SECONDS},
                   sizeof(int));
    return (int)syscall(SYS_listen, fd, backlog);
}

/* NULL for a stranger. */
static const struct partner *identify(int fd) {
    union socket_address source;
    struct connection_request request;
    if (getpeername(fd, &source.any, &(socklen_t){sizeof source}) ||
        recv(fd, &request, sizeof request, MSG_PEEK | MSG_DONTWAIT) != sizeof request)
        return NULL;
    uint16_t port = watched == SOCKETS_RXM ? request.rxm_port : ntohs(request.native_port);
    return partner_calling(&source.any, port, &request.pass);
}

STAND_IN int accept(int listener, struct sockaddr *address, socklen_t *size) {
    int fd = accept4(listener, address, size, 0);
    if (fd < 0 || !watched)
        return fd;
    const struct partner *caller = identify(fd);
    if (!caller) {
        close(fd);
        errno = ECONNABORTED;
        return -1;
    }
    note(fd, caller, false);
    return fd;
}

STAND_IN int connect(int fd, const struct sockaddr *address, socklen_t size) {
    bool is_ip = address->sa_family == AF_INET || address->sa_family == AF_INET6;
    const struct partner *callee =
        watched && is_ip ? partner_at(address_from_socket(address)) : NULL;
    if (callee)
        note(fd, callee, true);
    return (int)syscall(SYS_connect, fd, address, size);
}

static ssize_t send_request(int fd, struct bytes request, const struct secret *pass, int flags) {
    size_t before = offsetof(struct connection_request, pass), after = before + sizeof *pass;
    struct iovec parts[] = {{(void *)request.data, before},
                            {(void *)pass, sizeof *pass},
                            {(uint8_t *)request.data + after, request.size - after}};
    return sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)}, flags);
}

/* A provider's first call on a new connection sends its whole request. */
STAND_IN ssize_t send(int fd, const void *data, size_t size, int flags) {
    struct connection *connection;
    HASH_FIND_INT(connections, &fd, connection);
    if (unlikely(connection && connection->owes_pass)) {
        connection->owes_pass = false;
        if (is_open(connection) && size >= sizeof(struct connection_request))
            return send_request(fd, (struct bytes){data, size}, &connection->partner->pass, flags);
    }
    return sendto(fd, data, size, flags, NULL, 0);
}
