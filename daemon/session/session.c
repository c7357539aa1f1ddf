#include "daemon/session/session.h"

#include "daemon/keeper.h"
#include "daemon/log.h"
#include "daemon/memory/claimant.h"
#include "daemon/session/handle.h"
#include "daemon/session/lane.h"
#include "daemon/session/petitioner.h"
#include "daemon/session/promise.h"
#include "daemon/session/request.h"
#include "daemon/session/seat.h"
#include "daemon/session/socket.h"
#include "daemon/turn.h"
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <utlist.h>
#include <uv.h>

/* Descriptors in flight are limited for the whole daemon. A small buffer keeps a client that reads
 * no replies from holding more than a dozen. */
enum { SEND_BUFFER = 4096 };
enum { LONGEST_UNSPLIT = SEND_BUFFER / 4 }; /* the socket takes such a frame whole or not at all */

struct reply {
    struct reply *prev, *next;
    struct buffer frame;
    int fd; /* the reply's own, or -1 */
};

static struct session *sessions, *ending;
static bool heard, hung_up, paused;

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

/* The lock tells the client that a run of the daemon is there. */
static void hold_page(struct session *session, int fd) {
    session->page_fd = fd;
    fcntl(fd, F_SETLK, &(struct flock){.l_type = F_RDLCK});
    atomic_store(&session->page->absent_since, 0);
}

/* Gives the page's descriptor or an error. */
static int make_page(struct session *session) {
    int fd = sealed_memfd("slotcomm-session", sizeof *session->page);
    if (fd < 0)
        return fd;
    if (!(session->page = map_shared(fd, 0, sizeof *session->page))) {
        int code = fail_system("map a session in the daemon");
        close(fd);
        return code;
    }
    atomic_init(&session->page->fates[0], FATE_LIVE);
    keeper_keep(fd, &session->record->page_tag);
    session->record->has_page = true;
    if (session->record->socket_tag)
        hold_page(session, fd);
    return fd;
}

int session_greet(struct session *session, const struct message *request) {
    int code = version_check(request->version, "the program's libslotcomm");
    int fd = code ?: session->page ? session->page_fd : make_page(session);
    if (fd < 0)
        return fd;
    bool lasts = fd == session->page_fd;
    session_reply(
        session, request->id, 0,
        &(struct message){.version = PROTOCOL_VERSION, .who = session->record->who, .flag = lasts},
        fd);
    if (!lasts)
        close(fd);
    return 0;
}

/* Closing alone would leave systemd's copy open. */
static void cut(int socket, uint64_t *tag) {
    if (*tag)
        shutdown(socket, SHUT_RDWR);
    keeper_drop(tag);
}

static void close_events(struct session *session) {
    if (session->events < 0)
        return;
    cut(session->events, &session->record->events_tag);
    close(session->events);
    session->events = -1;
}

int session_open_events(struct session *session, const struct message *request) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return fail_system("make an event descriptor in the daemon");
    shutdown(ends[0], SHUT_RD); /* so that the client cannot park descriptors in it */
    close_events(session);
    session->events = ends[0];
    keeper_keep(ends[0], &session->record->events_tag);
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

static void drop(struct session *session) {
    session->dropped = true;
    session_end(session);
}

void session_expel(struct session *session) {
    if (!session->ending)
        log_warning("dropped process %u of user %u: %s", session->record->who.pid,
                    session->record->uid, error_sentence());
    drop(session);
}

int session_end_another(struct session *session, const struct message *request) {
    struct session *other = sessions;
    while (other && session_mark(other->record->who.session) != request->key)
        other = other->next;
    if (!other || !user_may_see(session->record->uid, other->record->uid))
        return fail(SLOTCOMM_ENOENT,
                    "you have no session %" PRIu64
                    "; see `slotcomm sessions`, as root for all users'",
                    request->key);
    error_set("user %u has ended its session", session->record->uid);
    session_expel(other);
    session_reply(session, request->id, 0, NULL, -1);
    return 0;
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
    session->record->mid_replies |= buffer_size(&frame) > LONGEST_UNSPLIT;
    bool whole = !session->replies && deliver(session, &frame, fd);
    session->record->mid_replies = !whole;
    if (whole) {
        buffer_free(&frame);
        return;
    }
    struct reply *reply = NEW(struct reply);
    *reply = (struct reply){.frame = frame, .fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0)};
    DL_APPEND(session->replies, reply);
    watch_set(session->socket, UV_WRITABLE); /* its requests wait until it reads */
}

static void skip(struct session *session, size_t size) {
    static uint8_t bin[2 * MAX_REQUEST_FRAME];
    if (recv(watch_fd(session->socket), bin, size, 0) != (ssize_t)size)
        session_end(session);
}

static void watch_for_requests(struct session *session) {
    if (session->socket && !session->replies)
        watch_set(session->socket, paused || session->turn.queue ? 0 : UV_READABLE);
}

static void on_room_made(struct sweep *turn) {
    watch_for_requests(CONTAINER_OF(turn, struct session, turn));
}

static void wait_for_room(struct session *session) {
    session->record->serving = false;
    session->turn.done = on_room_made;
    sweeper_add(session->record->uid, &session->turn);
    watch_for_requests(session);
}

/* A request stays in the socket until it has been served, so that no crash can lose it. Only the
 * start of one that is sent in parts is taken early, and `in` holds that between calls. */
static void take_requests(struct session *session) {
    struct buffer *in = &session->in;
    size_t taken = buffer_size(in);
    enum peek found = socket_peek(watch_fd(session->socket), in, MAX_REQUEST_FRAME);
    if (found == PEEK_DESCRIPTORS) {
        error_set("it sent descriptors");
        session_expel(session);
    } else if (found == PEEK_ENDED) {
        session_end(session);
    }
    for (bool first = true; !session->ending && !session->replies; first = false) {
        struct message request;
        ssize_t size = frame_decode(buffer_data(in), buffer_size(in), MAX_REQUEST_FRAME, &request);
        if (size < 0)
            session_expel(session);
        if (size == 0 && first && buffer_size(in) > taken) {
            session->record->mid_request = true;
            skip(session, buffer_size(in) - taken);
            return;
        }
        if (size <= 0)
            break;
        if (!request_handle(session, &request)) {
            wait_for_room(session);
            break;
        }
        skip(session, (size_t)size - taken);
        buffer_consume(in, (size_t)size);
        session->record->mid_request = false;
        session->record->serving = false;
        taken = 0;
    }
    in->end = in->start + taken;
}

static void on_socket(void *context, int events) {
    struct session *session = context;
    heard = true;
    while (session->replies && deliver(session, &session->replies->frame, session->replies->fd))
        drop_reply(session);
    if (session->replies)
        return;
    session->record->mid_replies = false;
    watch_for_requests(session);
    if ((events & UV_READABLE) && !paused && !session->turn.queue)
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
    socket_closing_begins();
    close(fd);
    socket_closing_ends();
}

/* `socket` is -1 for a session that the last run left without one. */
static void enlist(struct session *session, int socket) {
    session->owner.session = session->record;
    session->petitioner = petitioner_create(session);
    session->events = session->page_fd = -1;
    if (socket >= 0)
        session->socket = watch_open(socket, UV_READABLE, on_socket, session);
    /* It fails for a client outside our pid namespace. */
    int process = pidfd_open((pid_t)session->record->who.pid, 0);
    if (process >= 0)
        session->process = watch_open(process, UV_READABLE, on_process_ended, session);
    DL_APPEND(sessions, session);
    heard = true;
}

/* Ids outgrow the 32 bits of a mark in a store that lasts. */
static uint64_t new_session_id(void) {
    for (;;) {
        uint64_t id = (store->incarnation << 32) + store_new_id();
        uint32_t mark = session_mark(id);
        if (mark && mark != RANGE_DAEMON && !claimant_marked(mark))
            return id;
    }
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
    /* Otherwise a read would drop an urgent byte unseen, and its descriptors with it. */
    setsockopt(fd, SOL_SOCKET, SO_OOBINLINE, &(int){1}, sizeof(int));
    struct session *session = NEW(struct session);
    session->record = store_add(RECORD_SESSION, session);
    *session->record = (struct session_record){
        {new_session_id(), (uint32_t)client.pid, store->address, {0}}, .uid = client.uid};
    session->charge = charge;
    enlist(session, fd);
    session->record->has_process = session->process;
    keeper_keep(fd, &session->record->socket_tag);
}

static void restore_page(struct session *session) {
    int fd = store_take_memory(&session->record->page_tag, SESSION_PAGE_LEAST);
    /* A session that has lost it is about to end, but its handles are told their fates first. */
    session->page = mmap(NULL, sizeof *session->page, PROT_READ | PROT_WRITE,
                         MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
    must(session->page != MAP_FAILED);
    if (fd < 0) {
        drop(session);
        return;
    }
    hold_page(session, fd);
    /* The last run may have died between a change and its announcement. */
    atomic_fetch_add(&session->page->replies, 1);
    session_note_ending(session);
    session_nudge(session);
    session_ring(session);
}

static void *revive(void *body) {
    struct session_record *record = body;
    if (!session_mark(record->who.session) ||
        !store_flags_are_sound(&record->has_page, &record->mid_replies))
        return NULL;
    struct session *session = NEW(struct session);
    session->record = record;
    session->may_repeat = true;
    must(!charge_take(&session->charge, record->uid, RESOURCE_SESSIONS, 1));
    enlist(session, store_take_socket(&record->socket_tag));
    session->events = store_take_socket(&record->events_tag);
    slot_owner_restore(&session->owner);
    if (record->has_page)
        restore_page(session);
    if (record->has_process && !session->process)
        session_end(session);
    else if (!session->socket)
        drop(session);
    if (record->mid_request || record->mid_replies) {
        error_set("the last run ended in the middle of a message to or from it");
        session_expel(session);
    }
    return session;
}

void sessions_restore(void) {
    store_revive(RECORD_SESSION, revive);
}

static void hang_up(struct session *session) {
    if (session->socket) {
        cut(watch_fd(session->socket), &session->record->socket_tag);
        socket_charge_while_unread(watch_fd(session->socket), &session->charge);
        socket_closing_begins();
        watch_close(session->socket);
        socket_closing_ends();
    }
    watch_close(session->process);
    session->socket = session->process = NULL;
    close_events(session);
    if (session->page)
        bell_ring(&session->page->bell);
}

/* What the client submitted goes out before the notice of its end, and so wins over it. */
static void destroy(struct session *session) {
    sweeper_cancel(&session->turn);
    promises_void(session);
    lanes_end(session);
    seats_end(session, FATE_DIED);
    handles_end(session);
    petitioner_leave(session->petitioner);
    slot_owner_end(&session->owner);
    while (session->replies)
        drop_reply(session);
    if (session->page)
        munmap(session->page, sizeof *session->page);
    keeper_drop(&session->record->page_tag);
    if (session->page_fd >= 0)
        close(session->page_fd);
    buffer_free(&session->in);
    charge_return(&session->charge);
    store_remove(session->record);
    DL_DELETE(ending, session);
    free(session);
}

bool sessions_turn(void) {
    bool worked = heard;
    heard = false;
    for (struct session *session = ending; unlikely(session);) {
        hang_up(session);
        if (paused || lanes_are_held(session)) {
            session = session->next;
            continue;
        }
        destroy(session);
        session = ending;
        worked = true;
    }
    return worked;
}

void sessions_hang_up(void) {
    sessions_turn();
    for (struct session *session = sessions; session; session = session->next)
        hang_up(session);
    hung_up = true;
}

void sessions_end_all(void) {
    while (sessions)
        drop(sessions);
}

void sessions_close(void) {
    sessions_end_all();
    sessions_turn();
}

void sessions_pause(void) {
    paused = true;
}

bool sessions_owe_bytes(void) {
    const struct session *session = sessions;
    while (session && !session->replies)
        session = session->next;
    return session;
}
