/* Reading completions. Nothing lands at this node unless its queue is read, but a read costs system
 * calls on tcp, so there a quiet fabric is left to its wait descriptor. */
#include "daemon/fabric/endpoint.h"

#include "daemon/log.h"
#include "daemon/watch.h"
#include <fcntl.h>
#include <uv.h>

enum { BATCH = 32, QUIET_POLLS = 64, RETRY_MS = 1 };

static struct watch *watch;
static uv_timer_t retry_timer;
static bool running;
static unsigned polls_left; /* before the queue counts as quiet */
static bool refused;        /* a post gave FI_EAGAIN, and no event announces the end of that */

static void (*take_notice)(uint32_t notice);

void fabric_on_notice(void (*on_notice)(uint32_t notice)) {
    take_notice = on_notice;
}

static void on_readable(void *context, int events) {
    (void)context, (void)events;
    polls_left = QUIET_POLLS;
}

static void on_retry(uv_timer_t *timer) {
    on_readable(timer, 0);
}

void progress_start(void) {
    running = true;
    polls_left = QUIET_POLLS;
    uv_timer_init(uv_default_loop(), &retry_timer);
    if (endpoint.wait_fd >= 0)
        watch =
            watch_open(fcntl(endpoint.wait_fd, F_DUPFD_CLOEXEC, 0), UV_READABLE, on_readable, NULL);
}

void progress_stop(void) {
    if (running)
        uv_close((uv_handle_t *)&retry_timer, NULL);
    watch_close(watch);
    running = false;
}

int progress_posted(ssize_t status) {
    polls_left = QUIET_POLLS;
    refused |= status == -FI_EAGAIN;
    if (status == -FI_EAGAIN)
        return FABRIC_BUSY;
    return status ? fail_fabric("post an operation", status) : 0;
}

static void complete(void *context, size_t size, int code) {
    struct fabric_post *post = context;
    if (post && !messages_received(context, code ? 0 : size))
        post->done(post, code);
}

static bool read_queue(void) {
    for (bool any = false;; any = true) {
        struct fi_cq_data_entry entries[BATCH];
        struct fi_cq_err_entry failure = {0};
        ssize_t count = fi_cq_read(endpoint.completions, entries, BATCH);
        for (ssize_t i = 0; i < count; i++) {
            if (entries[i].flags & FI_REMOTE_WRITE)
                take_notice((uint32_t)entries[i].data);
            else
                complete(entries[i].op_context, entries[i].len, 0);
        }
        if (count == -FI_EAVAIL && fi_cq_readerr(endpoint.completions, &failure, 0) == 1)
            complete(failure.op_context, 0, fail_fabric("finish an operation", -failure.err));
        else if (count < BATCH)
            return any || count > 0;
    }
}

static bool arm(void) {
    struct fid *queue = &endpoint.completions->fid;
    return !watch || fi_trywait(endpoint.fabric, &queue, 1) == FI_SUCCESS;
}

bool fabric_poll(void) {
    /* An adapter acknowledges a write by itself, so what follows it may precede the wake-up. */
    if (!running || (!polls_left && watch && fabric_is_sockets()))
        return false;
    if (read_queue()) {
        polls_left = QUIET_POLLS;
        return true;
    }
    if (polls_left > 1 || (polls_left && arm()))
        polls_left--;
    return false;
}

bool fabric_may_sleep(void) {
    if (!running)
        return true;
    if (polls_left && !arm())
        return false;
    polls_left = 0;
    if (refused || !watch)
        uv_timer_start(&retry_timer, on_retry, RETRY_MS, 0);
    refused = false;
    return true;
}
