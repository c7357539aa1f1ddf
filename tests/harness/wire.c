#include "tests/harness/wire.h"

#include "proto/limits.h"
#include <sys/socket.h>

int wire_dial(const struct daemon *daemon) {
    struct sockaddr_un address;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    REQUIRE(unix_address(daemon->socket, &address) == 0 &&
            connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    return fd;
}

int wire_greet(const struct daemon *daemon) {
    int fd = wire_dial(daemon);
    wire_get(fd, (struct message){.type = MESSAGE_HELLO, .version = PROTOCOL_VERSION}, NULL);
    return fd;
}

static int tcp_socket(const char *text, union socket_address *place, socklen_t *size) {
    struct address address;
    REQUIRE(address_resolve(text, 0, &address) == 0);
    *size = address_to_socket(&address, place);
    return socket(place->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
}

int wire_call(const char *address) {
    union socket_address place;
    socklen_t size;
    int fd = tcp_socket(address, &place, &size);
    REQUIRE(connect(fd, &place.any, size) == 0);
    return fd;
}

int wire_listen(struct address *out) {
    union socket_address place;
    socklen_t size;
    int fd = tcp_socket("127.0.0.1", &place, &size);
    REQUIRE(bind(fd, &place.any, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
            getsockname(fd, &place.any, &size) == 0);
    *out = address_from_socket(&place.any);
    return fd;
}

void wire_say(int fd, struct message message) {
    struct buffer frame = {0};
    REQUIRE(frame_encode(&frame, &message));
    send(fd, frame.memory, frame.end, MSG_NOSIGNAL);
    buffer_free(&frame);
}

struct message wire_hear(int fd, int *descriptor) {
    static struct {
        uint32_t length;
        uint8_t body[MAX_REQUEST_FRAME];
    } frame;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr header = {.msg_iov = &(struct iovec){&frame.length, sizeof frame.length},
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = descriptor ? sizeof control : 0};
    struct message message;
    REQUIRE(recvmsg(fd, &header, MSG_WAITALL) == sizeof frame.length &&
            frame.length <= sizeof frame.body &&
            recv(fd, frame.body, frame.length, MSG_WAITALL) == frame.length &&
            frame_decode((uint8_t *)&frame, sizeof frame, sizeof frame, &message) > 0);
    if (descriptor) {
        REQUIRE(CMSG_FIRSTHDR(&header));
        memcpy(descriptor, CMSG_DATA((struct cmsghdr *)control), sizeof *descriptor);
    }
    return message;
}

struct message wire_ask(int fd, struct message request, int *descriptor) {
    request.id = 1;
    wire_say(fd, request);
    return wire_hear(fd, descriptor);
}

struct message wire_get(int fd, struct message request, int *descriptor) {
    struct message reply = wire_ask(fd, request, descriptor);
    if (reply.error)
        check_fail(HERE, "request %d failed: %.*s", (int)request.type, BYTES_AS_TEXT(reply.text));
    return reply;
}

void wire_await_end(int fd) {
    char byte;
    CHECK(recv(fd, &byte, 1, 0) <= 0);
    close(fd);
}
