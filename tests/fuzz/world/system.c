#include "tests/fuzz/world/stand_in.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

struct system fake_system = {.dialled = -1};

void expectation_failed(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
    abort();
}

static uint32_t draw(void) {
    return ++fake_system.draws;
}

static void draw_bytes(void *out, size_t size) {
    uint32_t number = draw();
    memset(out, 0, size);
    memcpy(out, &number, MIN(size, sizeof number));
}

void system_stand_in(void) {
    static randombytes_implementation counter = {.random = draw, .buf = draw_bytes};
    EXPECT(randombytes_set_implementation(&counter) == 0 && sodium_init() >= 0);
}

int socket_pair(int *ours) {
    int ends[2];
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == 0);
    *ours = ends[0];
    return ends[1];
}

void socket_close(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void socket_drain(int fd, struct buffer *into) {
    static uint8_t bytes[64 * KIB];
    for (ssize_t size; fd >= 0 && (size = read(fd, bytes, sizeof bytes)) > 0;)
        EXPECT(buffer_append(into, bytes, size));
}

/* The linker sends the daemon's calls here. */
int __wrap_connect(int fd, const struct sockaddr *address, socklen_t size);
int __wrap_getsockopt(int fd, int level, int name, void *value, socklen_t *size);
int __real_getsockopt(int fd, int level, int name, void *value, socklen_t *size);
int __wrap_sched_yield(void);

/* Inputs make addresses up, so no call may leave the process. */
int __wrap_connect(int fd, const struct sockaddr *address, socklen_t size) {
    (void)address, (void)size;
    fake_system.dials++;
    socket_close(&fake_system.dialled);
    int theirs = socket_pair(&fake_system.dialled);
    EXPECT(dup3(theirs, fd, O_CLOEXEC) == fd);
    return close(theirs);
}

int __wrap_getsockopt(int fd, int level, int name, void *value, socklen_t *size) {
    int result = __real_getsockopt(fd, level, name, value, size);
    if (result == 0 && level == SOL_SOCKET && name == SO_PEERCRED)
        ((struct ucred *)value)->uid = ((struct ucred *)value)->gid = fake_system.client_uid;
    return result;
}

/* Nobody else has anything to do for this daemon. */
int __wrap_sched_yield(void) {
    return 0;
}

/* The daemon copes with a refusal where it allocates what a record asks for. */
__attribute__((visibility("default"))) const char *__asan_default_options(void);
const char *__asan_default_options(void) {
    return "allocator_may_return_null=1:max_allocation_size_mb=256";
}
