#include "client/core/call.h"

#include "client/core/absence.h"
#include "client/core/wait.h"
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <utlist.h>

enum { READ_SIZE = 4096 };

struct call {
    struct call *prev, *next;
    uint64_t id;
    struct reply reply;
    _Atomic bool answered;
    void (*look)(void *context);
    void *context;
};

void reply_free(struct reply *reply) {
    if (reply->fd >= 0)
        close(reply->fd);
    free(reply->frame);
    reply->fd = -1;
    reply->frame = NULL;
}

/* A broken socket is noticed by the reader, which may still find a reply that explains it. */
static int send_request(slotcomm_session *session, struct message request, uint64_t id) {
    struct buffer frame = {0};
    request.id = id;
    int code = frame_encode(&frame, &request) ? 0 : fail_no_memory();
    pthread_mutex_lock(&session->send_lock);
    while (buffer_size(&frame)) {
        ssize_t sent =
            send(session->socket, buffer_data(&frame), buffer_size(&frame), MSG_NOSIGNAL);
        if (sent >= 0)
            buffer_consume(&frame, (size_t)sent);
        else if (errno == EAGAIN || errno == EINTR)
            absence_check(session);
        else
            break;
    }
    pthread_mutex_unlock(&session->send_lock);
    buffer_free(&frame);
    return code;
}

void call_and_forget(slotcomm_session *session, const struct message *request) {
    (void)send_request(session, *request, 0);
}

int descriptor_move_up(int fd) {
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return moved;
}

static int take_descriptor(slotcomm_session *session) {
    int fd = -1;
    if (buffer_size(&session->descriptors)) {
        memcpy(&fd, buffer_data(&session->descriptors), sizeof fd);
        buffer_consume(&session->descriptors, sizeof fd);
    }
    return descriptor_move_up(fd);
}

/* False if the stream cannot be followed any further. */
static bool hand_out_replies(slotcomm_session *session) {
    for (struct buffer *in = &session->in;;) {
        struct message message;
        struct call *call;
        ssize_t size = frame_decode(buffer_data(in), buffer_size(in), MAX_FRAME, &message);
        if (size <= 0)
            return size == 0;
        struct reply reply = {message, message.has_descriptor ? take_descriptor(session) : -1,
                              NULL};
        DL_SEARCH_SCALAR(session->calls, call, id, message.id);
        if (call && atomic_load(&call->answered)) /* the run after a crash may answer again */
            call = NULL;
        if (call && (message.text.size || message.data.size)) {
            if (!(reply.frame = malloc((size_t)size)))
                return false;
            frame_decode(memcpy(reply.frame, buffer_data(in), (size_t)size), (size_t)size,
                         MAX_FRAME, &reply.message);
        }
        buffer_consume(in, (size_t)size);
        if (call) {
            call->reply = reply;
            atomic_store(&call->answered, true);
        } else {
            reply_free(&reply); /* its caller has given up */
        }
    }
}

/* The kernel ends a read at each descriptor, so one read brings at most one. */
static ssize_t read_socket(slotcomm_session *session) {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct iovec room = {buffer_reserve(&session->in, READ_SIZE), READ_SIZE};
    struct msghdr header = {.msg_iov = &room,
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    if (!room.iov_base || !buffer_reserve(&session->descriptors, sizeof(int)))
        return 0;
    ssize_t size = recvmsg(session->socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size <= 0)
        return size;
    session->in.end += (size_t)size;
    struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
    if (rights || (header.msg_flags & MSG_CTRUNC))
        buffer_append(&session->descriptors, rights ? (void *)CMSG_DATA(rights) : &(int){-1},
                      sizeof(int));
    return size;
}

void calls_receive(slotcomm_session *session) {
    pthread_mutex_lock(&session->receive_lock);
    /* Read before the socket is, so that a later reply changes it again. */
    uint32_t replies = session->page ? atomic_load(&session->page->replies) : 0;
    ssize_t size;
    while ((size = read_socket(session)) > 0 && hand_out_replies(session))
        continue;
    if (size >= 0 || errno != EAGAIN)
        atomic_store(&session->lost, true);
    atomic_store(&session->replies_seen, replies);
    pthread_mutex_unlock(&session->receive_lock);
}

static int begin(slotcomm_session *session, struct call *call, const struct message *request) {
    *call = (struct call){.id = atomic_fetch_add(&session->last_serial, 1) + 1, .reply.fd = -1};
    pthread_mutex_lock(&session->receive_lock);
    DL_APPEND(session->calls, call);
    pthread_mutex_unlock(&session->receive_lock);
    return send_request(session, *request, call->id);
}

static int finish(slotcomm_session *session, struct call *call, int code, struct reply *out) {
    pthread_mutex_lock(&session->receive_lock);
    DL_DELETE(session->calls, call);
    pthread_mutex_unlock(&session->receive_lock);
    code = code ?: message_error(&call->reply.message);
    if (!code && call->reply.message.has_descriptor && call->reply.fd < 0) {
        errno = EMFILE;
        code = fail_system("receive memory from the daemon");
    }
    if (code || !out)
        reply_free(&call->reply);
    if (out)
        *out = call->reply;
    return code;
}

static int is_answered(struct wait *wait) {
    struct call *call = wait->context;
    bool answered = atomic_load(&call->answered);
    if (!answered && call->look)
        call->look(call->context);
    return answered;
}

int call_watching(slotcomm_session *session, const struct message *request, struct reply *reply,
                  uint64_t deadline, void (*look)(void *context), void *context) {
    struct call call;
    if (reply)
        *reply = (struct reply){.fd = -1};
    int code = session_check(session);
    if (code)
        return code;
    code = begin(session, &call, request);
    call.look = look;
    call.context = context;
    code = code
               ?: wait_until(&(struct wait){session, is_answered, &call, "the daemon's reply",
                                            .deadline = deadline});
    return finish(session, &call, code, reply);
}

int call(slotcomm_session *session, const struct message *request, struct reply *reply,
         uint64_t deadline) {
    return call_watching(session, request, reply, deadline, NULL, NULL);
}

int call_first(slotcomm_session *session, const struct message *request, struct reply *reply) {
    struct call call;
    uint64_t limit = atomic_load(&session->time_limit) / MILLISECOND;
    int code = begin(session, &call, request);
    while (!code && !atomic_load(&call.answered) && !(code = session_check(session))) {
        if (poll(&(struct pollfd){.fd = session->socket, .events = POLLIN}, 1,
                 limit ? (int)MIN(limit, INT32_MAX) : -1) == 0)
            code = fail(SLOTCOMM_ETIMEDOUT, "the daemon did not greet within the time limit; check "
                                            "that slotcommd is not stopped");
        calls_receive(session);
    }
    return finish(session, &call, code, reply);
}

void calls_close(slotcomm_session *session) {
    while (buffer_size(&session->descriptors))
        close(take_descriptor(session));
    if (session->socket >= 0)
        close(session->socket);
    buffer_free(&session->in);
    buffer_free(&session->descriptors);
}
