#include "daemon/session/listener.h"

#include "daemon/session/session.h"
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

static struct acceptor *acceptor;
static struct sockaddr_un address; /* empty if the socket is systemd's, which outlives us */

static int clear_path(const char *path) {
    struct stat status;
    if (lstat(path, &status))
        return 0;
    if (!S_ISSOCK(status.st_mode))
        return fail(SLOTCOMM_EINVAL, "%s exists and is no socket; give another --socket", path);
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return fail_system("open a socket");
    bool dead =
        connect(probe, (struct sockaddr *)&address, sizeof address) && errno == ECONNREFUSED;
    close(probe);
    if (!dead)
        return fail(SLOTCOMM_EINVAL,
                    "a daemon already serves %s; stop it, or give another --socket", path);
    unlink(path);
    return 0;
}

static int passed_socket(void) {
    int end = SD_LISTEN_FDS_START + sd_listen_fds(false);
    for (int fd = SD_LISTEN_FDS_START; fd < end; fd++)
        if (sd_is_socket_unix(fd, SOCK_STREAM, true, NULL, 0) > 0)
            return fcntl(fd, F_SETFL, O_NONBLOCK) ?: fd;
    return -1;
}

void listener_turn_away_waiting(void) {
    for (int listener = passed_socket(), fd; (fd = accept4(listener, NULL, NULL, 0)) >= 0;)
        close(fd);
}

int listener_open(const char *path) {
    int passed = passed_socket();
    if (passed >= 0) {
        acceptor = acceptor_open(passed, session_accept);
        return 0;
    }
    int code = unix_address(path, &address) ?: clear_path(path);
    if (code)
        return code;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return fail_system("open a socket");
    /* Any user may connect: sessions are kept apart by their credentials. */
    mode_t mask = umask(0);
    if (strcmp(path, SYSTEM_SOCKET) == 0)
        mkdir(dirname((char[]){SYSTEM_SOCKET}), S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH);
    bool failed = bind(fd, (struct sockaddr *)&address, sizeof address) || listen(fd, SOMAXCONN);
    umask(mask);
    if (failed) {
        error_set(
            "cannot create the socket %s: %s; give --socket a path in a folder that you can write",
            path, strerrordesc_np(errno));
        close(fd);
        return SLOTCOMM_ESYSTEM;
    }
    acceptor = acceptor_open(fd, session_accept);
    return 0;
}

void listener_close(void) {
    if (*address.sun_path)
        unlink(address.sun_path);
    acceptor_close(acceptor);
}
