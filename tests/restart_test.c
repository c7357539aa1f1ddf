/* A daemon that systemd starts again, after SIGTERM or SIGKILL, under live clients. */
#include "tests/harness.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static int add_one(slotcomm_slot *slot, uint64_t *old) {
    return slotcomm_atomic(slot, 0, SLOTCOMM_UINT64, SLOTCOMM_ATOMIC_ADD, 1, old);
}

static void restart_each_node(int signal) {
    for (int node = 0; node < me.node_count; node++)
        next_run(node, signal);
}

static bool can_lock(slotcomm_slot *slot) {
    bool taken;
    OK(slotcomm_try_lock(slot, 8, SLOTCOMM_EXCLUSIVE, &taken, NULL));
    return taken;
}

/* Only a letter that is unacknowledged at a crash fails its group, and a get comes after those. */
static void settle(slotcomm_slot *slot) {
    meet();
    OK(try_read(slot));
    meet();
}

BEHAVIOUR(restart, keeps_what_clients_hold, .ranks = 2, .managed = true) {
    static const uint32_t INDICES[] = {9, 5, 7};
    static uint64_t adopted[2][1024];
    slotcomm_slot *own = exchange_new_slots(0, 2 * MIB), *far = looked_up(0, 1 - me.rank), *slot;
    slotcomm_slot *first = me.rank ? far : own, *small = patterned_slot(100, 1);
    slotcomm_token token = share_token(0, small, SLOTCOMM_READ);
    slotcomm_pattern *pattern;
    OK(slotcomm_adopt(me.session, adopted[0], sizeof adopted[0], &slot));
    OK(slotcomm_pattern_list(me.session, 8, INDICES, sizeof *INDICES, 3, &pattern));
    OK(flushed(slotcomm_put_indexed(far, 0, pattern, (uint64_t[]){1, 1, 1}, 24, NULL)));
    if (me.rank == 1)
        OK(slotcomm_lock(first, 8, SLOTCOMM_EXCLUSIVE, NULL));
    else
        EXITS(0, "sh", "-c", "echo kept | slotcomm put name -");

    for (uint64_t run = 0; run < 2; run++) {
        settle(far);
        uint64_t bytes = status_number("bytes");
        meet();
        if (me.rank == 0) {
            restart_each_node(run ? SIGKILL : SIGTERM);
            CHECK_EQUAL(status_number("bytes"), bytes);
            CHECK(!can_lock(first));
            CHECK_TEXT(EXITS(0, "slotcomm", "get", "name").output, "kept\n");
        }
        meet();
        OK(slotcomm_put_indexed(far, 0, pattern, (uint64_t[]){run + 2, 0, 0}, 24, NULL));
        OK(slotcomm_memcpy(far, MIB, patterned_slot(MIB, run), 0, MIB));
        OK(slotcomm_fence(me.group, 0));
        CHECK_EQUAL(read_word(own, 72), run + 2);
        CHECK(pattern_holds(bytes_of(own) + MIB, MIB, run));
        CHECK_EQUAL(read_word(imported(token), 0), read_word(small, 0));
    }
    OK(slotcomm_adopt(me.session, adopted[1], sizeof adopted[1], &slot));
    if (me.rank == 1) {
        await(0);
        kill_rank(1);
    }
    notify(1);
    bool inherited;
    OK(slotcomm_lock(first, 8, SLOTCOMM_EXCLUSIVE, &inherited));
    CHECK(inherited);
    FAILS_SAYING(slotcomm_barrier(me.group), SLOTCOMM_EDEAD, "rank 1");
    EXITS(0, "slotcomm", "rm", "name");
    close_session();
    me.session = daemon_connect(daemon_of(0));
    EVENTUALLY(status_number("bytes") == 0);
}

static _Atomic bool restarts_are_over;

static void restart_one(int node, void *unused) {
    (void)unused;
    next_run(node, SIGTERM);
}

static void restart_or_work(int thread, void *work) {
    if (thread > 0) {
        (*(void (**)(void))work)();
        return;
    }
    if (me.rank == 0) {
        restart_each_node(SIGTERM);
        in_threads(me.node_count, restart_one, NULL);
    }
    restarts_are_over = true;
}

/* Every kind of request is under way at some time, joins and imports too. */
static void work_until_over(void) {
    slotcomm_slot *counter = share(me.last, 8, SLOTCOMM_READ_WRITE);
    uint64_t rounds = 0, old;
    for (int32_t over = 0; !over; rounds++) {
        slotcomm_slot *own = exchange_new_slots(rounds, 256 * KIB), *near;
        slotcomm_slot *far = looked_up(rounds, (me.rank + 1) % me.size);
        slotcomm_group *fleeting;
        OK(slotcomm_lock(counter, SLOTCOMM_WHOLE_SLOT, SLOTCOMM_EXCLUSIVE, NULL));
        OK(add_one(counter, &old));
        OK(slotcomm_unlock(counter, SLOTCOMM_WHOLE_SLOT));
        OK(slotcomm_memcpy(far, 0, near = patterned_slot(256 * KIB, rounds), 0, 256 * KIB));
        OK(slotcomm_fence_slot(own, 0, 1));
        CHECK(pattern_holds(bytes_of(own), 256 * KIB, rounds));
        OK(slotcomm_join(me.session, NULL, &fleeting));
        OK(slotcomm_allreduce(fleeting, &(int32_t){restarts_are_over}, &over, 1, SLOTCOMM_INT32,
                              SLOTCOMM_MIN));
        OK(slotcomm_leave(fleeting));
        OK(slotcomm_release(far) ?: slotcomm_release(near) ?: slotcomm_release(own));
    }
    CHECK_EQUAL(read_word(counter, 0), rounds * (uint64_t)me.size);
    meet();
}

BEHAVIOUR(restart, in_order_fails_no_call, .ranks = 3, .managed = true) {
    in_threads(2, restart_or_work, (void *)&(void (*)(void)){work_until_over});
}

static slotcomm_slot *counter;

static void crash_or_count(int thread, void *unused) {
    (void)unused;
    if (thread == 0) {
        for (int node = 0; node < me.node_count; node++) {
            EVENTUALLY(try_read(counter) == 0);
            next_run(node, SIGKILL);
        }
        restarts_are_over = true;
        return;
    }
    uint64_t least = 0, most = 0, old;
    for (bool last = false, over = false; !over;) {
        last = restarts_are_over;
        int code = add_one(counter, &old);
        CHECK(!code || code == SLOTCOMM_EUNKNOWN);
        CHECK(code || (old >= least && old <= most));
        most = code ? most + 1 : (least = old + 1);
        over = last && !code;
    }
}

ACROSS_NODES(restart, by_a_crash_applies_nothing_twice, .ranks_on = {1, 1}, .managed = true,
             .unjoined = true) {
    counter = share(1, 8, SLOTCOMM_READ_WRITE);
    if (me.rank == 0)
        in_threads(2, crash_or_count, NULL);
}

SCENARIO(restart, keeps_another_users_way_in, .ranks = 2, .managed = true, .unjoined = true,
         .needs_root = true) {
    if (me.rank == 1)
        become_user(65534);
    slotcomm_slot *slot = share(0, MIB, SLOTCOMM_READ_WRITE);
    if (me.rank == 0) {
        await(1);
        next_run(0, SIGKILL);
        notify(1);
        next_run(0, SIGTERM);
        CHECK(!can_lock(slot));
        write_word(slot, 16, 1);
        return;
    }
    uint64_t old, count = 0;
    OK(slotcomm_lock(slot, 8, SLOTCOMM_EXCLUSIVE, NULL));
    notify(0);
    await(0);
    while (!read_word(slot, 16)) {
        OK(add_one(slot, &old));
        CHECK_EQUAL(old, count++);
    }
}

/* Both daemons are away at once, while a rank waits to join and another has died. */
ACROSS_NODES(restart, catches_up_with_what_happened_meanwhile, .ranks_on = {2, 1},
             .managed = true) {
    slotcomm_slot *slot = share(2, 16, SLOTCOMM_READ_WRITE);
    slotcomm_join_options options =
        SLOTCOMM_JOIN_OPTIONS(.name = "late", .rank = me.rank / 2, .size = 2);
    slotcomm_group *late;
    if (me.rank == 1) {
        OK(slotcomm_lock(slot, 8, SLOTCOMM_EXCLUSIVE, NULL));
        notify(0);
        await(0);
        OK(slotcomm_put(slot, 0, &(uint64_t){7}, sizeof(uint64_t)));
        notify(0);
        await(0);
    } else if (me.rank == 0) {
        await(1);
        await_asleep(2);
        file_write("hold", "", 0);
        end_run(1, SIGTERM);
        end_run(0, SIGTERM);
        notify(1);
        await(1);
        kill_rank(1);
        REQUIRE(unlink("hold") == 0);
    } else {
        notify(0);
    }
    OK(slotcomm_join(me.session, &options, &late));
    FAILS_SAYING(slotcomm_barrier(me.group), SLOTCOMM_EDEAD, "rank 1");
    OK(slotcomm_lock(slot, 8, SLOTCOMM_SHARED, NULL));
    CHECK_EQUAL(read_word(slot, 0), 7);
}

static void churn(void *unused) {
    (void)unused;
    for (uint64_t seed = (uint64_t)getpid();;) {
        slotcomm_session *session = NULL;
        slotcomm_slot *slot = NULL, *opened;
        slotcomm_group *group;
        slotcomm_slot_options kind = SLOTCOMM_SLOT_OPTIONS(.persistent = random_below(&seed, 2));
        slotcomm_publish_options replacing = SLOTCOMM_PUBLISH_OPTIONS(.replace = true);
        slotcomm_join_options alone = SLOTCOMM_JOIN_OPTIONS(.name = "alone", .size = 1);
        if (slotcomm_connect(NULL, &session) == 0 &&
            slotcomm_alloc(session, 8 << random_below(&seed, 12), &kind, &slot) == 0 &&
            slotcomm_publish(slot, "churn", &replacing) == 0 &&
            slotcomm_open(session, "churn", NULL, &opened) == 0 &&
            slotcomm_lock(opened, 0, SLOTCOMM_SHARED, NULL) == 0)
            slotcomm_join(session, &alone, &group);
        slotcomm_close(session);
    }
}

SCENARIO(restart, by_crashes_at_any_point_leaks_nothing, .managed = true, .unjoined = true) {
    slotcomm_token token = token_of(patterned_slot(64, 1), SLOTCOMM_READ);
    uint64_t bytes = status_number("bytes"), seed = 1;
    pid_t churner = process_fork();
    if (churner == 0)
        churn(NULL);
    for (int crash = 0; crash < 6; crash++) {
        for (uint64_t calls = random_below(&seed, 50); calls; calls--)
            status_number("pid");
        next_run(0, SIGKILL);
    }
    kill(churner, SIGKILL);
    CHECK_EQUAL(process_wait(churner), SIGNALLED + SIGKILL);
    EVENTUALLY(status_number("sessions") == 1);
    slotcomm_remove(me.session, "churn", NULL);
    CHECK_EQUAL(status_number("bytes"), bytes);
    CHECK(pattern_holds(bytes_of(imported(token)), 64, 1));
}

/* The second daemon restarts while it holds the notice for the first. */
SCENARIO(restart, of_two_keeps_the_notice_that_a_rank_has_left, .ranks_on = {2, 1},
         .managed = true) {
    if (me.rank == 2) {
        file_write("hold", "", 0);
        end_run(0, SIGTERM);
        leave_group();
        end_run(1, SIGTERM);
        REQUIRE(unlink("hold") == 0);
    }
    meet();
    if (me.rank == 2)
        return;
    FAILS(slotcomm_receive(me.group, 2, 0, NULL, 0, NULL), SLOTCOMM_ELEFT);
    OK(slotcomm_send_receive(me.group, 0, 1 - me.rank, NULL, 0, 1 - me.rank, NULL, 0, NULL));
}

SCENARIO(restart, that_never_comes_is_given_up, .ranks_on = {1, 1}, .managed = true) {
    slotcomm_slot *slot = share(1, 8, SLOTCOMM_READ_WRITE);
    if (me.rank == 1) {
        file_write("hold", "", 0);
        end_run(1, SIGTERM);
        OK(try_write(slot));
    }
    meet();
    FAILS(me.rank ? slotcomm_fence_slot(slot, 0, 9) : try_write(slot),
          me.rank ? SLOTCOMM_ENODAEMON : SLOTCOMM_ENODE);
    meet();
    if (me.rank == 1) {
        REQUIRE(unlink("hold") == 0);
        close_session();
        me.session = daemon_connect(daemon_of(1));
        EVENTUALLY(status_number("sessions") == 1 && status_number("slots") == 0);
    }
}

static int open_store(pid_t daemon) {
    char pattern[64];
    glob_t found;
    int store = -1;
    snprintf(pattern, sizeof pattern, "/proc/%d/fd/*", daemon);
    REQUIRE(glob(pattern, 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char target[64] = "";
        if (readlink(found.gl_pathv[i], target, sizeof target - 1) > 0 &&
            strstr(target, "slotcomm-store"))
            store = open(found.gl_pathv[i], O_RDWR | O_CLOEXEC);
    }
    globfree(&found);
    return store;
}

SCENARIO(restart, leaves_a_newer_store_alone, .managed = true, .needs_root = true) {
    enum { VERSION_OFFSET = 8 };
    uint32_t version;
    slotcomm_token token = token_of(patterned_slot(8, 1), SLOTCOMM_READ);
    int store = open_store(pid_of_run(0));
    REQUIRE(pread(store, &version, sizeof version, VERSION_OFFSET) > 0);
    REQUIRE(pwrite(store, &(uint32_t){version + 1}, sizeof version, VERSION_OFFSET) > 0);
    end_run(0, SIGTERM);
    char log[OUTPUT_SIZE];
    EVENTUALLY((read_tail(daemon_of(0)->program.errors, log), strstr(log, "it is untouched")));
    REQUIRE(pwrite(store, &version, sizeof version, VERSION_OFFSET) > 0);
    CHECK(pattern_holds(bytes_of(imported(token)), 8, 1));
}
