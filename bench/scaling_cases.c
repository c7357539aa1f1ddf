/* Pairs of cases that differ in how many threads, slots or sessions there are. A case prepares in
 * its first step, which is not timed, and its check undoes that. */
#include "bench.h"

#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { WORD = 8, PUTS = 1 << 22, MOST_THREADS = 2, REGION = 4096, IDLE_SESSIONS = 1000 };
enum { FEW_SLOTS = 100, MANY_SLOTS = 100000 };

struct putter {
    pthread_t thread;
    size_t start, count;
};

static void *put_words(void *argument) {
    const struct putter putter = *(struct putter *)argument;
    for (size_t i = 0; i < putter.count; i++) {
        size_t offset = putter.start + i * WORD % REGION;
        must(slotcomm_put(bench.target, offset, bench.out.data + offset, WORD));
    }
    must(slotcomm_flush(bench.session));
    return NULL;
}

/* Left alone, new threads can share a core for longer than a step lasts. */
static void pin_to_core(pthread_attr_t *attributes, size_t index) {
    cpu_set_t allowed, chosen;
    if (sched_getaffinity(0, sizeof allowed, &allowed))
        err(EXIT_FAILURE, "cannot list the cores");
    CPU_ZERO(&chosen);
    index %= CPU_COUNT(&allowed);
    for (int core = 0; !CPU_COUNT(&chosen); core++)
        if (CPU_ISSET(core, &allowed) && index-- == 0)
            CPU_SET(core, &chosen);
    pthread_attr_setaffinity_np(attributes, sizeof chosen, &chosen);
}

/* The same number of puts, shared among threads that each write a region of one slot. */
static void put_from_threads(size_t bytes) {
    struct putter putters[MOST_THREADS];
    size_t count = bench.rank == 0 ? bytes / REGION : 0;
    for (size_t i = 0; i < count; i++) {
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pin_to_core(&attributes, i);
        putters[i] = (struct putter){.start = i * REGION, .count = PUTS / count};
        if (pthread_create(&putters[i].thread, &attributes, put_words, &putters[i]))
            errx(EXIT_FAILURE, "cannot start a thread");
        pthread_attr_destroy(&attributes);
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(putters[i].thread, NULL);
}

static struct {
    slotcomm_slot **slots;
    size_t count;
} live;

/* The last rank owns them, and the first imports them. */
static void make_live_slots(size_t count) {
    slotcomm_token *tokens = calloc(count, sizeof *tokens);
    if (!tokens || !(live.slots = calloc(count, sizeof *live.slots)))
        err(EXIT_FAILURE, "cannot list the slots");
    live.count = count;
    for (size_t i = 0; bench.rank == bench.last && i < count; i++) {
        must(slotcomm_alloc(bench.session, WORD, NULL, &live.slots[i]));
        must(slotcomm_promote(live.slots[i], SLOTCOMM_READ_WRITE, &tokens[i]));
    }
    must(slotcomm_broadcast(bench.group, tokens, count * sizeof *tokens, bench.last));
    for (size_t i = 0; bench.rank == 0 && bench.last && i < count; i++)
        must(slotcomm_import(bench.session, &tokens[i], &live.slots[i]));
    free(tokens);
}

static uint64_t cycles, lost_words;

/* A slot's whole life, with one put into it. */
static void cycle_slot(size_t bytes, size_t live_count) {
    slotcomm_slot *owned = NULL, *imported;
    slotcomm_token token;
    if (cycles++ == 0)
        make_live_slots(live_count);
    if (bench.rank == bench.last) {
        must(slotcomm_alloc(bench.session, bytes, NULL, &owned));
        must(slotcomm_promote(owned, SLOTCOMM_READ_WRITE, &token));
    }
    must(slotcomm_broadcast(bench.group, &token, sizeof token, bench.last));
    if (bench.rank == 0) {
        must(slotcomm_import(bench.session, &token, &imported));
        must(slotcomm_put(imported, 0, &cycles, sizeof cycles));
        must(slotcomm_release(imported));
    }
    must(slotcomm_barrier(bench.group));
    lost_words += owned && *(uint64_t *)slotcomm_slot_data(owned) != cycles;
    must(slotcomm_release(owned));
}

static void cycle_among_few(size_t bytes) {
    cycle_slot(bytes, FEW_SLOTS);
}

static void cycle_among_many(size_t bytes) {
    cycle_slot(bytes, MANY_SLOTS);
}

/* The importer goes first, so that the owner need not wait for it at each release. */
static bool every_cycle_worked(size_t bytes) {
    (void)bytes;
    for (int turn = 0; turn < 2; turn++) {
        for (size_t i = 0; turn == (bench.rank == bench.last) && i < live.count; i++)
            must(slotcomm_release(live.slots[i]));
        must(slotcomm_barrier(bench.group));
    }
    free(live.slots);
    cycles = 0;
    return !lost_words;
}

static slotcomm_session *idle[IDLE_SESSIONS];

/* Each has read from the target once, so it has all that a working session has. */
static void open_idle_sessions(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}))
        err(EXIT_FAILURE, "cannot raise the limit on open files");
    slotcomm_token token = bench_target_token();
    for (size_t i = 0; i < IDLE_SESSIONS; i++) {
        slotcomm_slot *target;
        uint64_t word;
        must(slotcomm_connect(NULL, &idle[i]));
        must(slotcomm_import(idle[i], &token, &target));
        must(slotcomm_get(&word, target, 0, sizeof word));
        must(slotcomm_flush(idle[i]));
    }
}

static void put_beside_idle_sessions(size_t bytes) {
    if (!*idle)
        open_idle_sessions();
    bench_put(bytes);
}

static bool put_arrived_beside_idle_sessions(size_t bytes) {
    for (size_t i = 0; i < IDLE_SESSIONS; i++)
        slotcomm_close(idle[i]);
    *idle = NULL;
    return bench_put_arrived(bytes);
}

// clang-format off
BENCH_CASES_ON_REQUEST(
    {"puts_by_1_thread", REGION, put_from_threads, bench_put_arrived},
    {"puts_by_2_threads", MOST_THREADS * REGION, put_from_threads, bench_put_arrived},
    {"slot_among_100", WORD, cycle_among_few, every_cycle_worked},
    {"slot_among_100k", WORD, cycle_among_many, every_cycle_worked},
    {"put_8_beside_idle", WORD, put_beside_idle_sessions, put_arrived_beside_idle_sessions})
// clang-format on
