#include "client/core/fork.h"

#include "client/core/adopt.h"
#include <sys/mman.h>
#include <utlist.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static slotcomm_session *sessions;

static void before_fork(void) {
    pthread_mutex_lock(&lock);
    adoptions_before_fork();
}

static void in_parent(void) {
    adoptions_after_fork(false);
    pthread_mutex_unlock(&lock);
}

/* A page of zeros makes every handle's fate FATE_NONE, so the fast paths need no test of their own.
 * The sessions' locks may be held by threads that the child lacks, and are never taken again. */
static void in_child(void) {
    adoptions_after_fork(true);
    for (slotcomm_session *session = sessions; session; session = session->next) {
        if (session->forked)
            continue;
        (void)mmap(session->page, sizeof *session->page, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        close(session->socket);
        if (session->page_fd >= 0)
            close(session->page_fd);
        session->forked = true;
        atomic_store(&session->troubled, true);
        atomic_store(&session->lanes, NULL);
    }
    pthread_mutex_unlock(&lock);
}

/* A child's handlers run in the order of their registration, and the program's own must find its
 * adopted globals private already. */
__attribute__((constructor)) static void install_handlers(void) {
    pthread_atfork(before_fork, in_parent, in_child);
}

void fork_watch(slotcomm_session *session) {
    pthread_mutex_lock(&lock);
    DL_APPEND(sessions, session);
    pthread_mutex_unlock(&lock);
}

void fork_forget(slotcomm_session *session) {
    pthread_mutex_lock(&lock);
    DL_DELETE(sessions, session);
    pthread_mutex_unlock(&lock);
}
