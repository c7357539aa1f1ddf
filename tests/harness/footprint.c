#include "tests/harness/footprint.h"

#include "tests/harness/rank.h"
#include "tests/harness/slots.h"

#include <glob.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* The daemon opens this file at the first large copy within its node, and keeps it. */
static bool has_load_open(pid_t pid) {
    char pattern[64], target[32];
    glob_t found;
    bool is_open = false;
    snprintf(pattern, sizeof pattern, "/proc/%d/fd/*", pid);
    REQUIRE(glob(pattern, GLOB_NOSORT, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc && !is_open; i++) {
        ssize_t length = readlink(found.gl_pathv[i], target, sizeof target);
        is_open = length > 0 && strncmp(target, "/proc/loadavg", (size_t)length) == 0;
    }
    globfree(&found);
    return is_open;
}

struct footprint footprint_take(void) {
    pid_t pid = daemon_of(me.node)->pid;
    bool load_is_open = has_load_open(pid);
    return (struct footprint){.slots = status_number("slots"),
                              .bytes = status_number("bytes"),
                              .descriptors = process_descriptors(pid) - load_is_open,
                              .shared_mappings = process_tally(pid, "maps", "memfd:").lines,
                              .heap_kib = process_tally(pid, "status", "RssAnon:").sum};
}

static bool is_within(struct footprint now, struct footprint before) {
    return now.slots <= before.slots && now.bytes <= before.bytes &&
           now.descriptors <= before.descriptors && now.shared_mappings <= before.shared_mappings;
}

/* It gives up before the test's time limit does, so as to say what is left. */
void footprint_await(struct footprint before) {
    enum { PATIENCE_SECONDS = 15 };
    struct footprint now;
    time_t start = time(NULL);
    EVENTUALLY(is_within(now = footprint_take(), before) || time(NULL) > start + PATIENCE_SECONDS);
    if (!is_within(now, before))
        check_fail(HERE, "the daemon kept %ld slots, %ld bytes, %ld descriptors and %ld mappings",
                   (long)(now.slots - before.slots), (long)(now.bytes - before.bytes),
                   (long)(now.descriptors - before.descriptors),
                   (long)(now.shared_mappings - before.shared_mappings));
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) /* they keep what is freed */
    enum { SLACK_KIB = 4 << 10 };
    uint64_t heap_kib = footprint_take().heap_kib;
    if (heap_kib > before.heap_kib + SLACK_KIB)
        CHECK_EQUAL(heap_kib, before.heap_kib);
#endif
}

static int64_t processor_microseconds(pid_t pid) {
    clockid_t clock;
    struct timespec used;
    REQUIRE(clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0);
    return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

void check_idle(pid_t pid) {
    enum { MOMENT = 200000 };
    int64_t before = 0;
    EVENTUALLY((before = processor_microseconds(pid), usleep(MOMENT),
                processor_microseconds(pid) - before < MOMENT / 50));
}
