#include "daemon/session/assist.h"

#include "daemon/config.h"
#include "daemon/session/handle.h"
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <utlist.h>

/* Other clients wait for a turn, and this client for the last portion. */
enum { LARGEST_PORTION = (256 << 10) / ASSIST_UNIT, PORTIONS_IN_A_TURN = 4 };

struct watched {
    struct watched *prev, *next;
    struct session *session;
    uint64_t until;
    bool had_job;
};

static struct watched *watched_desks;

/* How long a desk is watched without a job, and a core taken to be idle without another look. */
static uint64_t lease(void) {
    return config.assist == ASSIST_ALWAYS ? 20 * MILLISECOND : 250 * MICROSECOND;
}

/* Whether every thread that can run, this one included, has a core. */
static bool has_idle_core(const cpu_set_t *cores) {
    static int load = -1;
    char text[128] = "";
    if (load < 0)
        load = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    char *slash = pread(load, text, sizeof text - 1, 0) > 0 ? strchr(text, '/') : NULL;
    const char *running = slash ? memrchr(text, ' ', (size_t)(slash - text)) : NULL;
    return running && strtol(running, NULL, 10) <= CPU_COUNT(cores);
}

/* A kick tends to wake the daemon on the core of its sender, above all in a virtual machine. */
static void leave_core(int core, const cpu_set_t *cores) {
    cpu_set_t others = *cores;
    CPU_CLR(core, &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof *cores, cores);
}

static bool find_core(const struct assist_desk *desk) {
    cpu_set_t cores;
    if (config.assist == ASSIST_NEVER || sched_getaffinity(0, sizeof cores, &cores) ||
        (config.assist == ASSIST_AUTOMATIC && !has_idle_core(&cores)))
        return false;
    int core = sched_getcpu();
    /* Relaxed: it is only a hint. */
    if (core == atomic_load_explicit(&desk->client_core, memory_order_relaxed))
        leave_core(core, &cores);
    return true;
}

static void unwatch(struct watched *watched) {
    DL_DELETE(watched_desks, watched);
    free(watched);
}

void assist_end(struct session *session) {
    struct watched *watched;
    DL_SEARCH_SCALAR(watched_desks, watched, session, session);
    if (watched)
        unwatch(watched);
}

/* The client's lease is the longer, so that it does not lapse while the daemon renews its own. */
static bool renew(struct watched *watched) {
    struct assist_desk *desk = &watched->session->page->desk;
    bool goes_on = watched->had_job && find_core(desk);
    uint64_t now = now_ns();
    watched->had_job = false;
    watched->until = now + lease();
    atomic_store(&desk->watched_until, goes_on ? watched->until + lease() : now);
    if (!goes_on)
        unwatch(watched);
    return goes_on;
}

static void give_back(struct assist_desk *desk, bool finished) {
    if (finished)
        atomic_fetch_and(&desk->claims, ~(union assist_claims){.taken = UINT16_MAX}.word);
    else
        atomic_fetch_or(&desk->claims, (union assist_claims){.abandoned = true}.word);
}

void assist_kick(struct session *session) {
    struct stat page;
    if (session->page_fd >= 0 &&
        (fstat(session->page_fd, &page) || (size_t)page.st_size < sizeof *session->page))
        return; /* an earlier release made it, without a desk */
    /* This run never leaves a portion between turns, so any was taken by one that has died. */
    give_back(&session->page->desk, false);
    atomic_store(&session->page->desk.insists, config.assist == ASSIST_ALWAYS);
    assist_end(session);
    struct watched *watched = NEW(struct watched);
    *watched = (struct watched){.session = session, .had_job = true};
    DL_APPEND(watched_desks, watched);
    renew(watched);
}

/* NULL unless the session maps those bytes itself. */
static uint8_t *bytes_of_handle(struct session *session, uint32_t number, uint64_t offset,
                                uint64_t length, bool writes) {
    const struct handle *handle = handle_find(session, number);
    bool valid = handle && handle->slot && handle->fate == FATE_LIVE &&
                 (handle->writable || !writes) && range_fits(offset, length, handle->slot->size);
    return valid ? handle->slot->data + offset : NULL;
}

/* Only death can come between these stores and their reader, so only the compiler needs fences. */
static void note_done(struct assist_desk *desk, uint64_t done) {
    atomic_signal_fence(memory_order_seq_cst);
    atomic_store_explicit(&desk->done, done, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
}

static void accumulate(struct assist_desk *desk, const struct assist_job *job, uint8_t *target,
                       const uint8_t *source, size_t size) {
    for (size_t done = 0, block; (block = MIN(size - done, sizeof desk->journal)); done += block) {
        assist_compute(job, desk->journal, target + done, source + done, block);
        note_done(desk, done + ASSIST_JOURNALED);
        memcpy(target + done, desk->journal, block);
        note_done(desk, done + block);
    }
}

static bool work_on(struct session *session, union assist_claims claims) {
    struct assist_desk *desk = &session->page->desk;
    struct assist_job job = desk->job;
    atomic_signal_fence(memory_order_seq_cst); /* the compiler must not read the job again */
    uint8_t *target = bytes_of_handle(session, job.target, job.target_offset, job.length, true),
            *source = bytes_of_handle(session, job.source, job.source_offset, job.length, false);
    size_t start = (size_t)claims.back * ASSIST_UNIT,
           size = assist_size(&job, claims.back, claims.taken);
    if (!target || !source || !size)
        return false;
    if (!job.type)
        copy_large(target + start, source + start, size);
    else if (element_fits(job.type, job.operation) && size % element_size(job.type) == 0)
        accumulate(desk, &job, target + start, source + start, size);
    else
        return false;
    return true;
}

/* Gives 1 if it did a portion, 0 if there was none to be had, and -1 if it could not do it. */
static int do_portion(struct session *session) {
    struct assist_desk *desk = &session->page->desk;
    union assist_claims claims = assist_read(desk), next = claims;
    if (claims.taken || !(next.taken = assist_portion(claims, LARGEST_PORTION)))
        return 0;
    next.back -= next.taken;
    next.abandoned = false;
    note_done(desk, 0);
    if (!atomic_compare_exchange_strong(&desk->claims, &claims.word, next.word))
        return 1;
    bool finished = work_on(session, next);
    give_back(desk, finished);
    return finished ? 1 : -1;
}

bool assists_turn(void) {
    struct watched *watched = watched_desks;
    if (likely(!watched))
        return false;
    if (now_ns() >= watched->until && !renew(watched))
        return false;
    int outcome = 0, portions = 0;
    while (portions < PORTIONS_IN_A_TURN && (outcome = do_portion(watched->session)) > 0)
        portions++;
    watched->had_job = outcome >= 0 && (watched->had_job || portions);
    if (outcome < 0) {
        renew(watched);
    } else {
        DL_DELETE(watched_desks, watched);
        DL_APPEND(watched_desks, watched);
    }
    return portions;
}

bool assists_are_watched(void) {
    return watched_desks;
}
