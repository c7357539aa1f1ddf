#include "client/core/absence.h"

#include <fcntl.h>

void absence_watch(slotcomm_session *session, int page_fd) {
    session->page_fd = page_fd;
    /* A sender that finds the socket full must come back to look. */
    setsockopt(session->socket, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 1},
               sizeof(struct timeval));
}

static bool is_absent(const slotcomm_session *session) {
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(session->page_fd, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

/* Each run clears `absent_since` once it holds the lock. One that did so just before it was set
 * is found by the second look. */
void absence_check(slotcomm_session *session) {
    if (session->page_fd < 0 || !is_absent(session))
        return;
    uint64_t now = now_ns(), since = 0;
    atomic_compare_exchange_strong(&session->page->absent_since, &since, now);
    if (!is_absent(session))
        atomic_store(&session->page->absent_since, 0);
    else if (since && now > since + RESTART_PATIENCE)
        shutdown(session->socket, SHUT_RDWR);
}
