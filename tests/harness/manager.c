#include "tests/harness/manager.h"

#include "tests/harness/rank.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { MOST_KEPT = 256, FIRST_PASSED = 3, PAUSE_MS = 10, NAME_SIZE = 32 };

static struct kept {
    int fd;
    char name[NAME_SIZE];
} kept[MOST_KEPT];
static int kept_count;
static volatile sig_atomic_t stopping;

/* Out of the way of those that are passed. */
static void keep(int fd, const char *name) {
    REQUIRE(kept_count < MOST_KEPT);
    kept[kept_count].fd = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_PASSED + MOST_KEPT);
    snprintf(kept[kept_count++].name, NAME_SIZE, "%s", name);
    close(fd);
}

/* As systemd does, it also drops sockets whose other end has closed. */
static void drop(const char *name) {
    for (int i = kept_count - 1; i > 0; i--)
        if (name ? strcmp(kept[i].name, name) == 0
                 : poll(&(struct pollfd){.fd = kept[i].fd}, 1, 0) == 1) {
            close(kept[i].fd);
            kept[i] = kept[--kept_count];
        }
}

static bool take_notification(int socket) {
    char text[256] = "";
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr header = {.msg_iov = &(struct iovec){text, sizeof text - 1},
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    if (recvmsg(socket, &header, MSG_DONTWAIT) < 0)
        return false;
    const char *name = strstr(text, "FDNAME=");
    if (name && CMSG_FIRSTHDR(&header))
        keep(*(int *)(void *)CMSG_DATA(CMSG_FIRSTHDR(&header)), name + strlen("FDNAME="));
    else if (name)
        drop(name + strlen("FDNAME="));
    return true;
}

static void set_number(const char *variable, int number) {
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    setenv(variable, text, true);
}

static pid_t start_run(const char *const arguments[]) {
    drop(NULL);
    pid_t run = process_fork();
    if (run)
        return run;
    static char names[MOST_KEPT * NAME_SIZE];
    char *end = names;
    for (int i = 0; i < kept_count; i++) {
        REQUIRE(dup2(kept[i].fd, FIRST_PASSED + i) >= 0);
        end += sprintf(end, "%s%s", i ? ":" : "", kept[i].name);
    }
    setenv("LISTEN_FDNAMES", names, true);
    set_number("LISTEN_FDS", kept_count);
    set_number("LISTEN_PID", getpid());
    set_number("FDSTORE", MOST_KEPT - 1);
    execvp(arguments[0], (char *const *)arguments);
    _exit(EXIT_FAILURE);
}

static int bound_socket(int type, const char *path, const char *suffix) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s%s", path, suffix);
    int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
    REQUIRE(bind(fd, (struct sockaddr *)&address, sizeof address) == 0);
    REQUIRE(chmod(address.sun_path, DEFFILEMODE) == 0);
    if (type == SOCK_DGRAM)
        setenv("NOTIFY_SOCKET", address.sun_path, true);
    return fd;
}

static int watch_run(pid_t run, int notifications) {
    struct pollfd events[] = {{pidfd_open(run, 0), POLLIN, 0}, {notifications, POLLIN, 0}};
    for (bool told = false; !events[0].revents;) {
        if (stopping && !told)
            told = kill(run, SIGTERM) == 0;
        poll(events, 2, PAUSE_MS);
        while (take_notification(notifications))
            continue;
    }
    close(events[0].fd);
    return process_wait(run);
}

static void on_terminate(int signal) {
    (void)signal;
    stopping = true;
}

/* SIGTERM kills a run that is still starting. */
bool run_crashed(int status) {
    return status > EXIT_FAILURE && status != SIGNALLED + SIGKILL && status != SIGNALLED + SIGTERM;
}

struct program manager_start(const char *socket, const char *const arguments[]) {
    struct program program = program_fork();
    if (program.pid)
        return program;
    signal(SIGTERM, on_terminate);
    closefrom(FIRST_PASSED); /* so that its descriptors can be counted */
    int listener = bound_socket(SOCK_STREAM, socket, "");
    int notifications = bound_socket(SOCK_DGRAM, socket, ".notify");
    REQUIRE(listen(listener, SOMAXCONN) == 0);
    keep(listener, "clients");
    for (;;) {
        int status = watch_run(start_run(arguments), notifications);
        if (stopping || run_crashed(status))
            _exit(status == SIGNALLED + SIGTERM ? EXIT_SUCCESS : status);
        while (access("hold", F_OK) == 0 && !stopping)
            poll(NULL, 0, PAUSE_MS);
    }
}

pid_t pid_of_run(int node) {
    struct daemon daemon = *daemon_of(node);
    daemon_identify(&daemon);
    return daemon.pid;
}

void end_run(int node, int signal) {
    struct pollfd run = {.fd = pidfd_open(pid_of_run(node), 0), .events = POLLIN};
    REQUIRE(pidfd_send_signal(run.fd, signal, NULL, 0) == 0 && poll(&run, 1, -1) == 1);
    close(run.fd);
}

void next_run(int node, int signal) {
    end_run(node, signal);
    pid_of_run(node);
}
