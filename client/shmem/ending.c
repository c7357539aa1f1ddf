/* A thread of each PE sleeps on a word that any PE can set, and wakes at a death too. It has a
 * session of its own, so that the program's traffic never wakes it. */
#include "client/shmem/ending.h"

#include "client/shmem/job.h"
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* All PEs have the status before any is woken, so none takes another's exit for a death. */
struct notice {
    _Atomic uint64_t status; /* with STATUS_IS_SET */
    uint64_t wake;
};

enum {
    STATUS_IS_SET = 0x100,
    /* For a call that is under way to end the PE, which it does better: it can name itself, and run
     * the exit handlers without the program running beside them. */
    GRACE_MICROSECONDS = 300000,
    ANNOUNCING_MILLISECONDS = 2000,
};

static struct {
    slotcomm_session *session;
    slotcomm_window *window;
    struct notice *notice; /* NULL unless the thread runs */
    pthread_t thread;
    pid_t process;
} watch;

static _Atomic pid_t ending_thread;
static int ending_status;

bool ending_has_begun(void) {
    return atomic_load(&ending_thread);
}

static bool is_watching(void) {
    return watch.notice && watch.process == getpid();
}

static _Noreturn void exit_without_handlers(int status) {
    fcloseall();
    _exit(status);
}

/* Returns to one thread, once. An exit handler that fails comes here a second time. */
static void begin_ending(int status) {
    pid_t first = 0;
    if (atomic_compare_exchange_strong(&ending_thread, &first, gettid())) {
        ending_status = status;
        return;
    }
    if (first == gettid())
        exit_without_handlers(ending_status);
    for (;;)
        pause();
}

static int set_word(int pe, size_t offset, uint64_t value) {
    slotcomm_signal signal = {.offset = offset, .value = value};
    return slotcomm_window_part(watch.window, pe, &signal.slot) ?: slotcomm_raise(&signal);
}

/* A PE that cannot be told learns of this one's death instead. */
static void set_everywhere(size_t offset, uint64_t value) {
    for (int pe = 0; pe < job.size && set_word(pe, offset, value) != SLOTCOMM_ETIMEDOUT; pe++)
        continue;
    (void)slotcomm_flush(watch.session);
}

static void announce(int status) {
    if (!is_watching())
        return;
    (void)slotcomm_set_timeout(watch.session, ANNOUNCING_MILLISECONDS);
    set_everywhere(offsetof(struct notice, status), STATUS_IS_SET | (uint8_t)status);
    set_everywhere(offsetof(struct notice, wake), 1);
}

/* Gives the status to exit with. Once the job is ending, errors are its consequences. */
static int report(const char *call, const char *cause) {
    uint64_t announced = is_watching() ? atomic_load(&watch.notice->status) : 0;
    int status = announced ? (uint8_t)announced : EXIT_FAILURE;
    begin_ending(status);
    if (!announced && job.pe >= 0)
        dprintf(STDERR_FILENO, "slotcomm-shmem: PE %d: %s: %s\n", job.pe, call, cause);
    else if (!announced)
        dprintf(STDERR_FILENO, "slotcomm-shmem: %s: %s\n", call, cause);
    return status;
}

void fatal(const char *call, const char *format, ...) {
    char cause[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    int status = report(call, cause);
    announce(status);
    exit(status);
}

void fatal_code(const char *call, int code, int pe) {
    char cause[1024];
    int lead = pe < 0 ? 0 : snprintf(cause, sizeof cause, "towards PE %d: ", pe);
    snprintf(cause + lead, sizeof cause - lead, "%s", slotcomm_last_error());
    /* The others hear of these by themselves, and each names the call that it was in. */
    if (code == SLOTCOMM_EDEAD || code == SLOTCOMM_ENODE || code == SLOTCOMM_ENODAEMON)
        exit(report(call, cause));
    fatal(call, "%s", cause);
}

void *must_allocate(const char *call, size_t count, size_t size) {
    void *memory = calloc(count ?: 1, size ?: 1);
    if (!memory)
        fatal(call, "there is no memory for %zu times %zu bytes; free some", count, size);
    return memory;
}

ROUTINE(void, shmem_global_exit, int status) {
    begin_ending(status);
    announce(status);
    exit(status);
}

static void *keep_watch(void *slot) {
    slotcomm_condition woken = {slot, offsetof(struct notice, wake), SLOTCOMM_NE, .value = 0};
    int code = slotcomm_await(&woken, NULL);
    if (!code && !atomic_load(&watch.notice->status))
        return NULL;
    usleep(GRACE_MICROSECONDS);
    exit_without_handlers(report("between calls", slotcomm_last_error()));
}

void ending_watch(const char *call) {
    slotcomm_group_id id = {0};
    slotcomm_group *group;
    slotcomm_slot *own;
    must(call, slotcomm_connect(NULL, &watch.session));
    must(call, job.pe ? 0 : slotcomm_make_group_id(watch.session, &id));
    must(call, slotcomm_broadcast(job.world, &id, sizeof id, 0));
    must(call, slotcomm_join_by_id(watch.session, &id, job.pe, job.size, &group));
    must(call, slotcomm_window_create(group, sizeof(struct notice), &watch.window));
    must(call, slotcomm_window_part(watch.window, job.pe, &own));
    watch.notice = slotcomm_window_data(watch.window);
    watch.process = getpid();

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&watch.thread, NULL, keep_watch, own);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        fatal(call, "cannot start a thread: %s; raise the limit on processes", strerror(error));
}

void ending_unwatch(const char *call) {
    must(call, set_word(job.pe, offsetof(struct notice, wake), 1));
    pthread_join(watch.thread, NULL);
    watch.notice = NULL;
    slotcomm_close(watch.session);
}
