#include "daemon/session/session.h"

#include "daemon/log.h"
#include "daemon/session/handle.h"
#include "daemon/session/lane.h"
#include "daemon/session/petitioner.h"
#include "daemon/session/request.h"
#include "daemon/session/seat.h"
#include "daemon/turn.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <utlist.h>
#include <uv.h>

/* Descriptors in flight are limited for the whole daemon. A small buffer keeps a client that reads
 * no replies from holding more than a dozen. */
enum { SEND_BUFFER = 4096 };

struct reply {
    struct reply *prev, *next;
    struct buffer frame;
    int fd; /* the reply's own, or -1 */
};

static struct session *sessions, *ending;
static bool heard, hung_up;

/* The bell's fence pairs with the client's after it has begun to listen. */
static void announce(struct session *session, uint32_t kinds) {
    turn_note_delivery();
    if (!session->page || hung_up)
        return;
    bell_ring(&session->page->bell);
    if (session->events >= 0 && (atomic_load(&session->page->listening) & kinds) &&
        atomic_exchange(&session->page->listening, 0))
        (void)send(session->events, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void session_ring(struct session *session) {
    announce(session, LISTEN_PROGRESS);
}

void session_note_ending(struct session *session) {
    atomic_fetch_add(&session->page->endings, 1);
    announce(session, LISTEN_NEWS);
}

void session_nudge(struct session *session) {
    if (session->page)
        atomic_fetch_add(&session->page->nudges, 1);
    announce(session, LISTEN_NEWS);
}

int session_open_events(struct session *session, const struct message *request) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return fail_system("make an event descriptor in the daemon");
    shutdown(ends[0], SHUT_RD); /* so that the client cannot park descriptors in it */
    if (session->events >= 0)
        close(session->events);
    session->events = ends[0];
    session_reply(session, request->id, 0, NULL, ends[1]);
    close(ends[1]);
    return 0;
}

void session_end(struct session *session) {
    if (session->ending)
        return;
    session->ending = true;
    DL_DELETE(sessions, session);
    DL_APPEND(ending, session);
}

void session_expel(struct session *session) {
    if (!session->ending)
        log_warning("dropped process %u of user %u: %s", session->record->who.pid,
                    session->record->uid, error_sentence());
    session_end(session);
}

/* Says whether the whole frame has gone. The descriptor goes with its first byte. */
static bool transmit(int socket, struct buffer *frame, int fd) {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct iovec bytes = {buffer_data(frame), buffer_size(frame)};
    struct msghdr header = {.msg_iov = &bytes, .msg_iovlen = 1};
    if (fd >= 0 && frame->start == 0) {
        header.msg_control = control;
        header.msg_controllen = sizeof control;
        *CMSG_FIRSTHDR(&header) = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(CMSG_FIRSTHDR(&header)), &fd, sizeof fd);
    }
    ssize_t sent = sendmsg(socket, &header, MSG_NOSIGNAL);
    buffer_consume(frame, (size_t)MAX(sent, 0));
    if (sent >= 0)
        errno = EAGAIN;
    return !buffer_size(frame);
}

static bool deliver(struct session *session, struct buffer *frame, int fd) {
    bool whole = transmit(watch_fd(session->socket), frame, fd);
    if (!whole && errno != EAGAIN)
        session_end(session);
    if (session->page) /* release, so that the client finds the bytes when it sees the change */
        atomic_fetch_add_explicit(&session->page->replies, 1, memory_order_release);
    session_ring(session);
    return whole;
}

static void drop_reply(struct session *session) {
    struct reply *reply = session->replies;
    DL_DELETE(session->replies, reply);
    if (reply->fd >= 0)
        close(reply->fd);
    buffer_free(&reply->frame);
    free(reply);
}

static struct buffer encode_reply(uint64_t id, int code, const struct message *fields, int fd) {
    struct message message = fields ? *fields : (struct message){0};
    struct buffer frame = {0};
    message.type = MESSAGE_REPLY;
    message.id = id;
    message.has_descriptor = fd >= 0;
    message_set_error(&message, code);
    must(frame_encode(&frame, &message));
    return frame;
}

void session_reply(struct session *session, uint64_t id, int code, const struct message *fields,
                   int fd) {
    if (!id || !session->socket)
        return;
    struct buffer frame = encode_reply(id, code, fields, fd);
    if (!session->replies && deliver(session, &frame, fd)) {
        buffer_free(&frame);
        return;
    }
    struct reply *reply = NEW(struct reply);
    *reply = (struct reply){.frame = frame, .fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0)};
    DL_APPEND(session->replies, reply);
    watch_set(session->socket, UV_WRITABLE); /* its requests wait until it reads */
}

static void take_requests(struct session *session) {
    while (!session->ending && !session->replies) {
        struct message request;
        ssize_t size = frame_decode(buffer_data(&session->in), buffer_size(&session->in),
                                    MAX_REQUEST_FRAME, &request);
        if (size < 0)
            session_expel(session);
        if (size <= 0)
            return;
        request_handle(session, &request);
        buffer_consume(&session->in, (size_t)size);
    }
}

static void on_socket(void *context, int events) {
    struct session *session = context;
    heard = true;
    while (session->replies && deliver(session, &session->replies->frame, session->replies->fd))
        drop_reply(session);
    if (session->replies)
        return;
    watch_set(session->socket, UV_READABLE);
    if ((events & UV_READABLE) && !watch_receive(session->socket, &session->in, MAX_REQUEST_FRAME))
        session_end(session);
    take_requests(session);
}

/* The socket alone would stay open in a child that the client has forked. */
static void on_process_ended(void *context, int events) {
    (void)events;
    session_end(context);
}

static void turn_away(int fd, int code) {
    struct buffer frame = encode_reply(1, code, NULL, -1);
    transmit(fd, &frame, -1);
    buffer_free(&frame);
    close(fd);
}

void session_accept(int fd, bool starved) {
    struct ucred client = {0};
    struct charge charge;
    int code = starved ? fail(SLOTCOMM_ELIMIT, "the daemon has run out of descriptors; end other "
                                               "sessions, or raise its limit on open files")
                       : 0;
    if (!code && getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &client, &(socklen_t){sizeof client}))
        code = fail_system("identify the client");
    code = code ?: charge_take(&charge, client.uid, RESOURCE_SESSIONS, 1);
    if (code) {
        turn_away(fd, code);
        return;
    }
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER}, sizeof(int));
    struct session *session = NEW(struct session);
    session->record = store_add(RECORD_SESSION, session);
    *session->record = (struct session_record){
        {(store->incarnation << 32) + store_new_id(), (uint32_t)client.pid, store->address, {0}},
        client.uid};
    session->owner.session = session->record;
    session->charge = charge;
    session->petitioner = petitioner_create(session);
    session->events = -1;
    session->socket = watch_open(fd, UV_READABLE, on_socket, session);
    int process = pidfd_open(client.pid, 0); /* fails for a client outside our pid namespace */
    if (process >= 0)
        session->process = watch_open(process, UV_READABLE, on_process_ended, session);
    DL_APPEND(sessions, session);
    heard = true;
}

static void hang_up(struct session *session) {
    watch_close(session->socket);
    watch_close(session->process);
    session->socket = session->process = NULL;
    if (session->events >= 0)
        close(session->events);
    session->events = -1;
    if (session->page)
        bell_ring(&session->page->bell);
}

/* What the client submitted goes out before the notice of its end, and so wins over it. */
static void destroy(struct session *session) {
    hang_up(session);
    lanes_end(session);
    seats_end(session, FATE_DIED);
    handles_end(session);
    petitioner_leave(session->petitioner);
    slot_owner_end(&session->owner);
    while (session->replies)
        drop_reply(session);
    if (session->page)
        munmap(session->page, sizeof *session->page);
    buffer_free(&session->in);
    charge_return(&session->charge);
    store_remove(session->record);
    DL_DELETE(ending, session);
    free(session);
}

bool sessions_turn(void) {
    bool worked = heard || ending;
    heard = false;
    while (ending)
        destroy(ending);
    return worked;
}

void sessions_hang_up(void) {
    sessions_turn();
    for (struct session *session = sessions; session; session = session->next)
        hang_up(session);
    hung_up = true;
}

void sessions_close(void) {
    while (sessions)
        session_end(sessions);
    sessions_turn();
}
