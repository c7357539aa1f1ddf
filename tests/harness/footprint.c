#include "tests/harness/footprint.h"

#include "tests/harness/rank.h"
#include "tests/harness/slots.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

/* Counts the lines of a file in /proc/PID with the words, or with `sums` adds what follows them. */
static uint64_t tally(pid_t pid, const char *name, const char *words, bool sums) {
    char path[64], line[512];
    uint64_t total = 0;
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    FILE *file = fopen(path, "re");
    REQUIRE(file);
    while (fgets(line, sizeof line, file)) {
        const char *found = strstr(line, words);
        if (found)
            total += sums ? strtoull(found + strlen(words), NULL, 10) : 1;
    }
    fclose(file);
    return total;
}

struct footprint footprint_take(void) {
    pid_t pid = daemon_of(me.node)->pid;
    return (struct footprint){.slots = status_number("slots"),
                              .bytes = status_number("bytes"),
                              .descriptors = process_descriptors(pid),
                              .shared_mappings = tally(pid, "maps", "memfd:", false),
                              .heap_kib = tally(pid, "status", "RssAnon:", true)};
}

void footprint_await(struct footprint before) {
    EVENTUALLY(footprint_take().slots == before.slots);
    EVENTUALLY(footprint_take().bytes == before.bytes);
    EVENTUALLY(footprint_take().descriptors <= before.descriptors);
    EVENTUALLY(footprint_take().shared_mappings <= before.shared_mappings);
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
