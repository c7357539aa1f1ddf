#include "client/core/session.h"

#include "client/core/absence.h"
#include "client/core/call.h"
#include "client/core/fork.h"
#include "client/core/lane.h"
#include "client/core/mapping.h"
#include "client/core/request.h"
#include "client/core/wait.h"
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

const char *slotcomm_last_error(void) {
    return error_sentence();
}

const char *environment(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

int options_read(void *known, size_t known_size, const void *given) {
    size_t given_size = given ? *(const size_t *)given : 0;
    if (!given)
        return 0;
    if (given_size < sizeof given_size)
        return fail(SLOTCOMM_EINVAL, "the options have no struct_size; initialise them with their "
                                     "SLOTCOMM_..._OPTIONS macro");
    memcpy(known, given, MIN(known_size, given_size));
    return 0;
}

int session_check(slotcomm_session *session) {
    if (!session)
        return fail(SLOTCOMM_EINVAL, "the session is NULL; get one from slotcomm_connect");
    if (session->forked)
        return fail(SLOTCOMM_EFORKED, "this handle was inherited through fork and is the parent's; "
                                      "call slotcomm_connect in the child");
    if (atomic_load(&session->lost))
        return fail(SLOTCOMM_ENODAEMON, "this node's daemon has ended or has dropped the session; "
                                        "see its log, start slotcommd and connect again");
    return 0;
}

void session_probe(slotcomm_session *session) {
    struct pollfd socket = {.fd = session->socket, .events = POLLRDHUP};
    if (session->forked)
        return;
    absence_check(session);
    if (poll(&socket, 1, 0) == 1)
        calls_receive(session);
}

void session_probe_if_due(slotcomm_session *session) {
    uint64_t now = now_ns();
    /* Relaxed: at worst two threads both probe. */
    if (now - atomic_load_explicit(&session->probed_at, memory_order_relaxed) < PROBE_INTERVAL)
        return;
    atomic_store_explicit(&session->probed_at, now, memory_order_relaxed);
    session_probe(session);
}

/* Gives a connected socket or an error. */
static int dial(const char *path, bool must_be_ours) {
    struct sockaddr_un address;
    struct ucred daemon = {0};
    int code = unix_address(path, &address);
    if (code)
        return code;
    int fd = descriptor_move_up(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (fd < 0)
        return fail_system("open a socket");
    const char *obstacle = NULL;
    if (TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof address)) ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &daemon, &(socklen_t){sizeof daemon}))
        obstacle = strerrordesc_np(errno);
    else if (must_be_ours && daemon.uid != geteuid()) /* anybody can create a socket in /tmp */
        obstacle = "another user listens there";
    if (!obstacle)
        return fd;
    close(fd);
    return fail(SLOTCOMM_ENODAEMON, "no daemon answers at %s (%s)", path, obstacle);
}

static int find_daemon(const char *path) {
    char own[PATH_MAX] = "";
    if (!path)
        user_socket_path(own, sizeof own);
    int fd = dial(path ?: own, !path);
    if (fd < 0 && !path && (fd = dial(SYSTEM_SOCKET, false)) == SLOTCOMM_ENODAEMON)
        error_set("%s, nor at %s", error_sentence(), own);
    if (fd == SLOTCOMM_ENODAEMON)
        error_set("%s; start slotcommd, set SLOTCOMM_SOCKET, or use `slotcomm run`",
                  error_sentence());
    return fd;
}

static int greet(slotcomm_session *session) {
    struct reply reply;
    int code = call_first(
        session, &(struct message){.type = MESSAGE_HELLO, .version = PROTOCOL_VERSION}, &reply);
    if (code)
        return code;
    session->who = reply.message.who;
    void *page = mmap(NULL, sizeof *session->page, PROT_READ | PROT_WRITE, MAP_SHARED, reply.fd, 0);
    if (page == MAP_FAILED)
        code = fail_system("map the session");
    else
        session->page = page;
    struct stat file;
    session->assistance.has_desk =
        fstat(reply.fd, &file) == 0 && (size_t)file.st_size >= sizeof *session->page;
    if (!code && reply.message.flag) {
        absence_watch(session, reply.fd);
        reply.fd = -1;
    }
    reply_free(&reply);
    return code;
}

static void destroy(slotcomm_session *session) {
    calls_close(session);
    if (session->page_fd >= 0)
        close(session->page_fd);
    if (session->page)
        munmap(session->page, sizeof *session->page);
    free(session);
}

int slotcomm_connect(const slotcomm_connect_options *options, slotcomm_session **out) {
    slotcomm_connect_options wanted = {0};
    int code = out ? options_read(&wanted, sizeof wanted, options) : fail_null("out");
    if (code)
        return code;
    *out = NULL;
    slotcomm_session *session = malloc(sizeof *session);
    if (!session)
        return fail_no_memory();
    *session =
        (slotcomm_session){.lock = PTHREAD_MUTEX_INITIALIZER,
                           .party_lock = PTHREAD_MUTEX_INITIALIZER,
                           .send_lock = PTHREAD_MUTEX_INITIALIZER,
                           .receive_lock = PTHREAD_MUTEX_INITIALIZER,
                           .page_fd = -1,
                           .socket = find_daemon(wanted.socket ?: environment("SLOTCOMM_SOCKET"))};
    code = MIN(session->socket, 0) ?: slotcomm_set_timeout(session, wanted.timeout_ms) ?: greet(session);
    if (code) {
        destroy(session);
        return code;
    }
    fork_watch(session);
    *out = session;
    return 0;
}

int slotcomm_set_timeout(slotcomm_session *session, uint64_t milliseconds) {
    if (!session)
        return session_check(session);
    atomic_store(&session->time_limit, MIN(milliseconds, LONGEST_LIMIT_MS) * MILLISECOND);
    return 0;
}

void slotcomm_close(slotcomm_session *session) {
    if (!session || session->forked)
        return;
    (void)slotcomm_flush(session);
    while (session->parties)
        session->parties->leave(session->parties);
    (void)call(session, &(struct message){.type = MESSAGE_GOODBYE}, NULL, WAIT_LIMITED);
    fork_forget(session);
    lanes_free(session);
    requests_free(session);
    slots_free(session);
    mappings_free(session);
    destroy(session);
}
