#include "daemon/watch.h"

#include "daemon/log.h"
#include <fcntl.h>
#include <stdlib.h>
#include <uv.h>

/* Apart from its user, because libuv needs the handle for a turn after it is closed. */
struct watch {
    uv_poll_t poll;
    int fd, events;
    watch_callback *callback;
    void *context;
};

struct acceptor {
    struct watch *watch;
    int spare;
    void (*accepted)(int fd, bool starved);
};

static void on_poll(uv_poll_t *poll, int status, int events) {
    struct watch *watch = (struct watch *)poll;
    if (status < 0)
        watch->events = 0; /* libuv has stopped the handle */
    watch->callback(watch->context, status < 0 ? UV_READABLE | UV_WRITABLE : events);
}

struct watch *watch_open(int fd, int events, watch_callback *callback, void *context) {
    struct watch *watch = NEW(struct watch);
    *watch = (struct watch){.fd = fd, .callback = callback, .context = context};
    must(uv_poll_init(uv_default_loop(), &watch->poll, fd) == 0);
    watch_set(watch, events);
    return watch;
}

void watch_redirect(struct watch *watch, watch_callback *callback, void *context) {
    watch->callback = callback;
    watch->context = context;
}

void watch_set(struct watch *watch, int events) {
    if (events != watch->events)
        uv_poll_start(&watch->poll, events, on_poll);
    watch->events = events;
}

int watch_fd(const struct watch *watch) {
    return watch->fd;
}

bool watch_receive(const struct watch *watch, struct buffer *into, size_t most) {
    ssize_t size = recv(watch->fd, must(buffer_reserve(into, most)), most, 0);
    if (size > 0)
        into->end += (size_t)size;
    return size > 0 || (size < 0 && errno == EAGAIN);
}

static void on_closed(uv_handle_t *handle) {
    free(handle);
}

void watch_close(struct watch *watch) {
    if (!watch)
        return;
    uv_close((uv_handle_t *)&watch->poll, on_closed);
    close(watch->fd);
}

static void on_connection(void *context, int events) {
    (void)events;
    struct acceptor *acceptor = context;
    int listener = acceptor->watch->fd;
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    bool starved = fd < 0 && (errno == EMFILE || errno == ENFILE);
    if (starved) {
        close(acceptor->spare);
        fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    }
    if (fd >= 0)
        acceptor->accepted(fd, starved);
    if (starved)
        acceptor->spare = fcntl(listener, F_DUPFD_CLOEXEC, 0);
}

struct acceptor *acceptor_open(int fd, void (*accepted)(int fd, bool starved)) {
    struct acceptor *acceptor = NEW(struct acceptor);
    acceptor->accepted = accepted;
    acceptor->spare = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    acceptor->watch = watch_open(fd, UV_READABLE, on_connection, acceptor);
    return acceptor;
}

void acceptor_close(struct acceptor *acceptor) {
    if (!acceptor)
        return;
    watch_close(acceptor->watch);
    close(acceptor->spare);
    free(acceptor);
}
