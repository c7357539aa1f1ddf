#include "daemon/session/socket.h"

#include "daemon/log.h"
#include <errno.h>
#include <signal.h>
#include <sys/socket.h>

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
