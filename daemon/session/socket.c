#include "daemon/session/socket.h"

#include "daemon/log.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <utlist.h>
#include <uv.h>

#define LONGEST_LINGER (200 * MICROSECOND)

enum peek socket_peek(int fd, struct buffer *into, size_t most) {
    struct iovec room = {must(buffer_reserve(into, most)), most};
    struct msghdr header = {.msg_iov = &room, .msg_iovlen = 1};
    ssize_t size = recvmsg(fd, &header, MSG_PEEK);
    if (size <= 0)
        return size < 0 && errno == EAGAIN ? PEEK_OPEN : PEEK_ENDED;
    if (header.msg_flags & MSG_CTRUNC)
        return PEEK_DESCRIPTORS;
    into->end += (size_t)size;
    return PEEK_OPEN;
}

static void interrupt(int signal) {
    (void)signal;
}

/* The kernel lingers only while no signal is pending, and offers one to the main thread first. */
static void interrupt_every(long nanoseconds) {
    static timer_t timer;
    static bool made;
    if (!made) {
        sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESTART},
                  NULL);
        struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
        made = timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
    }
    if (made)
        timer_settime(timer, 0, &(struct itimerspec){{0, nanoseconds}, {0, nanoseconds}}, NULL);
}

void socket_closing_begins(void) {
    interrupt_every(LONGEST_LINGER);
}

void socket_closing_ends(void) {
    interrupt_every(0);
}

/* No event says that a socket which is shut down has been read. */
enum { SWEEP_MS = 100 };

static struct remnant {
    struct remnant *prev, *next;
    int fd;
    struct charge charge;
} * remnants;

static uv_timer_t sweeper;

static bool has_unread_replies(int fd) {
    int size = 0;
    return ioctl(fd, SIOCOUTQ, &size) == 0 && size > 0;
}

void sockets_sweep(void) {
    struct remnant *remnant, *next;
    DL_FOREACH_SAFE (remnants, remnant, next) {
        if (has_unread_replies(remnant->fd))
            continue;
        socket_closing_begins();
        close(remnant->fd);
        socket_closing_ends();
        charge_return(&remnant->charge);
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a lone element has no next
        DL_DELETE(remnants, remnant);
        free(remnant);
    }
}

static void on_sweep_due(uv_timer_t *timer) {
    sockets_sweep();
    if (!remnants)
        uv_timer_stop(timer);
}

void socket_charge_while_unread(int fd, struct charge *charge) {
    int copy = has_unread_replies(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0)
        return;
    shutdown(copy, SHUT_RDWR);
    struct remnant *remnant = NEW(struct remnant);
    *remnant = (struct remnant){.fd = copy, .charge = *charge};
    *charge = (struct charge){0};
    DL_APPEND(remnants, remnant);
    if (!sweeper.loop) {
        uv_timer_init(uv_default_loop(), &sweeper);
        uv_unref((uv_handle_t *)&sweeper);
    }
    if (!uv_is_active((uv_handle_t *)&sweeper))
        uv_timer_start(&sweeper, on_sweep_due, SWEEP_MS, SWEEP_MS);
}
