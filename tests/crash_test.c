/* A daemon that is killed, and started again, while something is under way between two nodes. */
#include "tests/harness.h"
#include "tests/harness/pinning.h"

#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static uint64_t ops_sent_to(int node) {
    slotcomm_table *peers;
    size_t row = 0;
    OK(slotcomm_inspect(me.session, "peers", &peers));
    while (strcmp(cell_of(peers, row, "address")->text, daemon_of(node)->address) != 0)
        row++;
    uint64_t sent = cell_of(peers, row, "sent")->number;
    slotcomm_table_free(peers);
    return sent;
}

struct crash {
    int victim;
    pid_t runs[2];
    uint64_t sent;
};

static void *kill_once_sent(void *argument) {
    const struct crash *crash = argument;
    EVENTUALLY(ops_sent_to(1) > crash->sent);
    REQUIRE(kill(crash->runs[crash->victim], SIGKILL) == 0);
    kill(crash->runs[1], SIGCONT);
    return NULL;
}

/* For a rank on node 0. Node 1 is stopped, so what `start` sends there is still under way when the
 * victim is killed. If that is node 1 it is lost; otherwise only its answer is. */
static void crash_under(void (*start)(void), int victim) {
    struct crash crash = {victim, {pid_of_run(0), pid_of_run(1)}, ops_sent_to(1)};
    pthread_t killer;
    REQUIRE(kill(crash.runs[1], SIGSTOP) == 0);
    EVENTUALLY(process_state(crash.runs[1]) == 'T');
    REQUIRE(pthread_create(&killer, NULL, kill_once_sent, &crash) == 0);
    start();
    pthread_join(killer, NULL);
}

static void send_letter(void) {
    OK(slotcomm_send(me.group, 1, 1, NULL, 0));
}

/* The third node has lost nothing itself. Nobody leaves, which would end the others' waits. */
static void fail_group_everywhere(int victim) {
    slotcomm_group *survivors;
    OK(slotcomm_barrier(me.group));
    meet();
    if (me.rank == 0)
        crash_under(send_letter, victim);
    FAILS_SAYING(slotcomm_receive(me.group, (me.rank + 1) % me.size, 2, NULL, 0, NULL),
                 SLOTCOMM_EUNKNOWN, "crashed");
    OK(slotcomm_shrink(me.group, &survivors));
    CHECK(slotcomm_size(survivors) < me.size);
    OK(slotcomm_barrier(survivors));
}

SCENARIO(crash, of_a_sender_fails_the_group_everywhere, .ranks_on = {1, 1, 1}, .managed = true) {
    fail_group_everywhere(0);
}

SCENARIO(crash, of_a_receiver_fails_the_group_everywhere, .ranks_on = {1, 1, 1}, .managed = true) {
    fail_group_everywhere(1);
}

static slotcomm_group *join_late(void) {
    slotcomm_join_options options = SLOTCOMM_JOIN_OPTIONS(.name = "late");
    slotcomm_group *group;
    OK(slotcomm_join(me.session, &options, &group));
    return group;
}

/* A daemon has passed a join on by the time it answers a later request. */
static bool is_joining_at(int node) {
    slotcomm_session *session = daemon_connect(daemon_of(node));
    slotcomm_table *groups;
    OK(slotcomm_inspect(session, "groups", &groups));
    bool joining = groups->row_count == 2;
    slotcomm_table_free(groups);
    slotcomm_close(session);
    return joining;
}

/* The roster waits for node 1 in a socket, and is lost with it. Rank 0 has joined and sent a
 * message by then, which must not turn up in the group that rank 1 does join. */
SCENARIO(crash, under_a_roster_mixes_no_two_groups, .ranks_on = {1, 1}, .managed = true) {
    char text[8];
    if (me.rank == 1) {
        OK(slotcomm_receive(join_late(), 0, 0, text, sizeof text, NULL));
        CHECK_TEXT(text, "second");
        return;
    }
    pid_t run = pid_of_run(1);
    EVENTUALLY(is_joining_at(1));
    REQUIRE(kill(run, SIGSTOP) == 0);
    EVENTUALLY(process_state(run) == 'T');
    slotcomm_group *first = join_late();
    REQUIRE(kill(run, SIGKILL) == 0);
    (void)slotcomm_send(first, 1, 0, "first", sizeof "first");
    FAILS(slotcomm_receive(first, 1, 0, NULL, 0, NULL), SLOTCOMM_EUNKNOWN);
    OK(slotcomm_send(join_late(), 1, 0, "second", sizeof "second"));
}

static slotcomm_slot *far;

/* Far more than a lane holds, so that the rest is started after the crash. */
enum { LONG_TRANSFER = 8 << 20 };

static void put_and_signal(void) {
    void *data = pattern_new(LONG_TRANSFER, 1);
    slotcomm_signal arrived = {.slot = far, .offset = LONG_TRANSFER, .value = 1};
    slotcomm_piece pieces[] = {{0, 0, 8}, {8, 8, LONG_TRANSFER - 8}};
    slotcomm_request *request;
    OK(slotcomm_submit_signal(far, wrapped_slot(data, LONG_TRANSFER), pieces, 2, &arrived,
                              &request));
    FAILS(slotcomm_wait(&request), SLOTCOMM_EUNKNOWN);
    free(data);
}

static void accumulate(void) {
    void *data = pattern_new(LONG_TRANSFER, 1);
    FAILS(flushed(slotcomm_accumulate(far, 0, data, LONG_TRANSFER, SLOTCOMM_UINT8, SLOTCOMM_SUM)),
          SLOTCOMM_EUNKNOWN);
    free(data);
}

SCENARIO(crash, keeps_back_the_signal_and_count_of_a_transfer, .ranks_on = {1, 1}, .managed = true,
         .unjoined = true) {
    far = share(1, LONG_TRANSFER + 8, SLOTCOMM_READ_WRITE);
    for (int victim = 0; victim < 2 && me.rank == 0; victim++) {
        crash_under(victim ? put_and_signal : accumulate, victim);
        CHECK_EQUAL(read_word(far, LONG_TRANSFER), 0);
        CHECK_EQUAL(received_count(far), 0);
    }
}

static bool is_tcp(int fd) {
    int protocol = 0;
    getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &(socklen_t){sizeof protocol});
    return protocol == IPPROTO_TCP;
}

/* On loopback, a socket would otherwise take a whole chunk at once. */
static void narrow_sockets(pid_t daemon) {
    int size = 64 << 10;
    process_set_sockets(daemon, is_tcp, SO_SNDBUF, &size, sizeof size);
    process_set_sockets(daemon, is_tcp, SO_RCVBUF, &size, sizeof size);
}

/* The target is most likely stopped in the middle of a write, which it then has to cancel. */
SCENARIO(crash, of_a_writer_spares_the_target, .ranks_on = {1, 1}, .managed = true,
         .by_fabric = true, .unjoined = true, .needs_root = true) {
    enum { CRASHES = 2, WRITES = 200 };
    far = share(1, MIB, SLOTCOMM_READ_WRITE);
    slotcomm_slot *near = new_slot(MIB);
    pid_t target = pid_of_run(1);
    for (int crash = 0; crash < CRASHES && me.rank == 0; crash++) {
        OK(try_write(far));
        narrow_sockets(pid_of_run(0));
        narrow_sockets(target);
        uint64_t before = sent_count(near);
        for (int i = 0; i < WRITES; i++)
            OK(slotcomm_memcpy(far, 0, near, 0, MIB));
        EVENTUALLY(sent_count(near) > before);
        REQUIRE(kill(target, SIGSTOP) == 0);
        next_run(0, SIGKILL);
        REQUIRE(kill(target, SIGCONT) == 0);
        int code = slotcomm_flush(me.session);
        CHECK(code == SLOTCOMM_EUNKNOWN || code == 0);
        CHECK_EQUAL(pid_of_run(1), target);
    }
}

static slotcomm_slot *buffer;

/* The put is what shows as sent. */
static void receive_in_bulk(void) {
    slotcomm_request *request;
    OK(slotcomm_start_receive(me.group, 1, 1, bytes_of(buffer), MIB, NULL, &request));
    FAILS(try_write(far), SLOTCOMM_EUNKNOWN);
    OK(slotcomm_wait(&request));
}

/* The first message lends the buffer. A read comes after the letters, so none is under way. */
static void crash_under_a_fetch(void) {
    slotcomm_request *request = NULL;
    exchange_new_slots(0, 8);
    far = looked_up(0, 1 - me.rank);
    buffer = new_slot(MIB);
    if (me.rank == 1) {
        OK(slotcomm_send(me.group, 0, 0, bytes_of(buffer), MIB));
        pattern_fill(bytes_of(buffer), MIB, 1);
        OK(slotcomm_start_send(me.group, 0, 1, bytes_of(buffer), MIB, &request));
    } else {
        OK(slotcomm_receive(me.group, 1, 0, bytes_of(buffer), MIB, NULL));
        OK(slotcomm_probe(me.group, 1, 1, NULL, NULL));
    }
    OK(try_read(far));
    meet();
    if (me.rank == 0)
        crash_under(receive_in_bulk, 1);
    OK(slotcomm_wait(&request));
    CHECK(pattern_holds(bytes_of(buffer), MIB, 1));
}

/* An adapter would finish the fetch for the stopped daemon, and a letter would then be under way.
 */
IF_PINNING_OF(false, crash, under_the_fetch_of_a_message_fails_nobody, crash_under_a_fetch,
              .ranks_on = {1, 1}, .managed = true)

static void lock(void) {
    OK(slotcomm_lock(far, 0, SLOTCOMM_EXCLUSIVE, NULL));
}

static void unlock(void) {
    OK(slotcomm_unlock(far, 0));
}

SCENARIO(crash, leaves_no_lock_in_doubt, .ranks_on = {1, 1}, .managed = true, .unjoined = true) {
    far = share(1, 8, SLOTCOMM_READ_WRITE);
    if (me.rank == 0) {
        crash_under(lock, 0);
        crash_under(unlock, 1);
    }
    meet();
    if (me.rank == 1)
        lock();
}

static slotcomm_producer *producer;

static void push(void) {
    FAILS(flushed(slotcomm_push(producer, "lost", 5)), SLOTCOMM_EUNKNOWN);
}

SCENARIO(crash, ends_a_producer_that_has_lost_a_message, .ranks_on = {1, 1}, .managed = true,
         .unjoined = true) {
    slotcomm_channel *channel = NULL;
    const void *message;
    if (me.rank == 1)
        OK(slotcomm_channel_create(me.session, NULL, &channel));
    far = share_slot(1, slotcomm_channel_slot(channel), SLOTCOMM_READ_WRITE);
    if (me.rank == 1) {
        OK(slotcomm_peek(channel, &message, NULL));
        CHECK_TEXT(message, "next");
        return;
    }
    OK(slotcomm_producer_open(far, &producer));
    crash_under(push, 1);
    FAILS_SAYING(slotcomm_push(producer, "next", 5), SLOTCOMM_EUNKNOWN, "close the producer");
    OK(slotcomm_producer_close(producer));
    OK(slotcomm_producer_open(far, &producer));
    OK(flushed(slotcomm_push(producer, "next", 5)));
}

/* Lets rank 0 make a request, and kills the daemon as it is about to send the reply. */
static void crash_before_reply(void) {
    await(0);
    pid_t run = (pid_t)status_number("pid");
    struct __ptrace_syscall_info call = {0};
    REQUIRE(ptrace(PTRACE_SEIZE, run, NULL, PTRACE_O_TRACESYSGOOD) == 0 &&
            ptrace(PTRACE_INTERRUPT, run, NULL, NULL) == 0 && waitpid(run, NULL, 0) == run);
    notify(0);
    while (call.op != PTRACE_SYSCALL_INFO_ENTRY || call.entry.nr != SYS_sendmsg)
        REQUIRE(ptrace(PTRACE_SYSCALL, run, NULL, NULL) == 0 && waitpid(run, NULL, 0) == run &&
                ptrace(PTRACE_GET_SYSCALL_INFO, run, sizeof call, &call) > 0);
    REQUIRE(kill(run, SIGKILL) == 0 && waitpid(run, NULL, 0) == run);
}

SCENARIO(crash, before_a_reply_is_not_blamed_on_the_caller, .ranks = 2, .managed = true,
         .needs_root = true) {
    if (me.rank == 1) {
        crash_before_reply();
        crash_before_reply();
        return;
    }
    slotcomm_slot *slot = new_slot(8);
    OK(slotcomm_publish(slot, "name", NULL));
    notify(1);
    await(1);
    FAILS_SAYING(slotcomm_alloc(me.session, 8, NULL, &slot), SLOTCOMM_EUNKNOWN, "crashed");
    OK(try_write(new_slot(8)));
    notify(1);
    await(1);
    OK(slotcomm_remove(me.session, "name", NULL));
    FAILS(slotcomm_remove(me.session, "name", NULL), SLOTCOMM_ENOENT);
}
