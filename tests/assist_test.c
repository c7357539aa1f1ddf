/* A daemon that takes a share of large copies and accumulates within its node. */
#include "tests/harness.h"

#include <signal.h>
#include <string.h>

enum { SIZE = 6 << 20, SMALLEST = 256 << 10 };

/* The rank's session is then on that daemon. */
static struct daemon use_daemon(const char *assist, bool managed) {
    struct daemon daemon = daemon_at(me.directory, "assistant");
    const char *arguments[] = {"slotcommd", "--socket", daemon.socket, "--assist", assist, NULL};
    daemon.program = managed ? manager_start(daemon.socket, arguments) : program_start(arguments);
    CHECK_TEXT(program_read_line(&daemon.program), "ready");
    daemon_identify(&daemon);
    me.session = daemon_connect(&daemon);
    return daemon;
}

/* The daemon touches a slot's pages only to help. */
static bool has_helped(const struct daemon *daemon) {
    struct process_tally shared = process_tally(daemon->pid, "status", "RssShmem:");
    REQUIRE(shared.lines);
    return shared.sum * KIB >= SIZE / 2;
}

static void add_words(char *to, const char *from, size_t size) {
    for (size_t at = 0; at < size; at += sizeof(uint32_t)) {
        uint32_t sum, addend;
        memcpy(&sum, to + at, sizeof sum);
        memcpy(&addend, from + at, sizeof addend);
        sum += addend;
        memcpy(to + at, &sum, sizeof sum);
    }
}

/* The ranges lie in one slot, so some overlap. The same call comes often enough to get help. */
static void do_random_work(uint64_t *state, slotcomm_slot *slot, slotcomm_slot *twin, char *model) {
    size_t size = SMALLEST + random_below(state, SIZE / 4), to = random_below(state, SIZE - size),
           from = random_below(state, SIZE - size), words = size / sizeof(uint32_t);
    uint64_t kind = to < from + size && from < to + size ? 0 : random_below(state, 4);
    char *bytes = bytes_of(slot);
    for (int repeat = 0; repeat < 8; repeat++) {
        OK(kind == 0   ? slotcomm_memcpy(twin, to, slot, from, size)
           : kind == 1 ? slotcomm_put(twin, to, bytes + from, size)
           : kind == 2
               ? slotcomm_get(bytes + to, twin, from, size)
               : slotcomm_accumulate(twin, to, bytes + from, words, SLOTCOMM_UINT32, SLOTCOMM_SUM));
    }
    for (int repeat = 0; repeat < 8; repeat++) {
        if (kind == 3)
            add_words(model + to, model + from, words * sizeof(uint32_t));
        else
            memmove(model + to, model + from, size);
    }
    CHECK(memcmp(bytes, model, SIZE) == 0);
}

static void work_beside(const char *assist, bool helps) {
    close_session();
    struct daemon daemon = use_daemon(assist, false);
    slotcomm_slot *slot = patterned_slot(SIZE, 1),
                  *twin = imported(token_of(slot, SLOTCOMM_READ_WRITE));
    char *model = pattern_new(SIZE, 1);
    uint64_t state = 1;
    for (int job = 0; job < 24 || (helps && !has_helped(&daemon)); job++)
        do_random_work(&state, slot, twin, model);
    CHECK_EQUAL(has_helped(&daemon), helps);
    free(model);
    close_session();
    CHECK(daemons_stop(&daemon, 1));
}

SCENARIO(assist, gives_the_same_bytes, .unjoined = true) {
    work_beside("always", true);
}

SCENARIO(assist, can_be_turned_off, .unjoined = true) {
    work_beside("never", false);
}

struct progress {
    _Atomic uint32_t sums;
    _Atomic bool enough;
};

/* The worker sleeps only if the daemon has stopped in the middle of its share. */
static void kill_in_mid_share(pid_t daemon, const struct progress *progress) {
    for (;;) {
        REQUIRE(kill(daemon, SIGSTOP) == 0);
        EVENTUALLY(process_state(daemon) == 'T');
        uint32_t sums = progress->sums;
        EVENTUALLY(is_asleep(0) || progress->sums > sums + 1);
        bool caught = progress->sums <= sums + 1;
        REQUIRE(kill(daemon, caught ? SIGKILL : SIGCONT) == 0);
        if (caught)
            return;
        EVENTUALLY(progress->sums > sums + 8);
    }
}

static void kill_each_run(struct progress *progress, int runs) {
    struct daemon daemon = daemon_at(me.directory, "assistant");
    await(0);
    for (int run = 0; run < runs; run++) {
        daemon_identify(&daemon);
        kill_in_mid_share(daemon.pid, progress);
    }
    progress->enough = true;
}

static void accumulate_through_deaths(bool managed) {
    enum { COUNT = SMALLEST };
    struct progress *progress = (void *)bytes_of(share(0, sizeof *progress, SLOTCOMM_READ_WRITE));
    if (me.rank == 1) {
        kill_each_run(progress, managed ? 12 : 1);
        return;
    }
    slotcomm_session *first = me.session;
    struct daemon daemon = use_daemon("always", managed);
    slotcomm_slot *sums = new_slot(COUNT * sizeof(uint32_t));
    uint32_t *addends = (uint32_t *)bytes_of(patterned_slot(COUNT * sizeof *addends, 2));
    notify(1);
    for (; !progress->enough; progress->sums++)
        OK(slotcomm_accumulate(sums, 0, addends, COUNT, SLOTCOMM_UINT32, SLOTCOMM_SUM));
    for (size_t i = 0; i < COUNT; i++)
        CHECK_EQUAL(((uint32_t *)bytes_of(sums))[i], addends[i] * progress->sums);
    slotcomm_close(me.session);
    me.session = first;
    daemon.pid = daemon.program.pid;
    if (managed)
        CHECK(daemons_stop(&daemon, 1));
    else
        daemon_kill(&daemon);
}

SCENARIO(assist, a_killed_daemons_share_is_applied_once, .ranks = 2) {
    accumulate_through_deaths(false);
}

SCENARIO(assist, a_restarted_daemons_share_is_applied_once, .ranks = 2) {
    accumulate_through_deaths(true);
}
