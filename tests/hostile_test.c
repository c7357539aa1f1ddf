/* A client that breaks the protocol loses its connection, and nobody else anything. */
#include "proto/frame.h"
#include "proto/op.h"

#include "tests/harness/check.h"
#include "tests/harness/rank.h"
#include "tests/harness/scenario.h"
#include "tests/harness/settings.h"
#include "tests/harness/wire.h"
#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum { LANE_HANDLE = 1, TARGET_HANDLE, OWN_HANDLE, READ_ONLY_HANDLE, INBOX_HANDLE };
enum { SLOT_SIZE = 4096, STRANGER = 65534 };

static int dial(void) {
    return wire_dial(daemon_of(me.node));
}

static int greet(void) {
    return wire_greet(daemon_of(me.node));
}

#define GET(fd, descriptor, name, ...)                                                             \
    wire_get(fd, (struct message){.type = MESSAGE_##name, __VA_ARGS__}, descriptor)

static void check_dropped(int fd) {
    wire_await_end(fd);
    slotcomm_slot *slot;
    OK(slotcomm_alloc(me.session, 1, NULL, &slot));
}

static void send_bad_frames(void) {
    static const struct bytes FRAMES[] = {
        {"\xff\xff\xff\xff", 4},                    /* oversized */
        {"\x01\x10\0\0", 4},                        /* by one byte */
        {"\x06\0\0\0\0\xdd\xff\xff\xff\xff", 10},   /* an array of 4 billion */
        {"\x06\0\0\0\x04\xc6\xff\xff\xff\xff", 10}, /* a string of as many */
        {"\x01\0\0\0\0", 5},                        /* a field without its value */
        {"\x04\0\0\0\x06\xc4\x01x", 8},             /* a token of one byte */
        {"\x02\0\0\0\0\x3f", 6},                    /* no known type */
        {"\0\0\0\0", 4},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(FRAMES); i++) {
        int fd = i % 2 ? greet() : dial();
        send(fd, FRAMES[i / 2].data, FRAMES[i / 2].size, MSG_NOSIGNAL);
        check_dropped(fd);
    }
}

Test(hostile, a_malformed_frame_costs_its_connection) {
    scenario_run((struct scenario){0}, send_bad_frames);
}

static void check_version_refused(int fd, uint64_t version, const char *words) {
    struct message reply =
        wire_ask(fd, (struct message){.type = MESSAGE_HELLO, .version = version}, NULL);
    CHECK(reply.error == -SLOTCOMM_EPROTOCOL &&
          memmem(reply.text.data, reply.text.size, words, strlen(words)));
}

static void greet_with_other_versions(void) {
    int fd = dial();
    check_version_refused(fd, 9, "0.9 and this daemon 1.");
    check_version_refused(fd, 2 << 16, "2.0 and this daemon 1.");
    /* A hello of version 1.9 with an unknown field. */
    send(fd, "\x0c\0\0\0\0\x02\x01\x01\x02\xce\0\x01\0\x09\x7f\x07", 16, MSG_NOSIGNAL);
    CHECK_EQUAL(wire_hear(fd, NULL).version, PROTOCOL_VERSION);
    send(fd, "\x06\0\0\0\0\x0a\x7f\xa2hi", 10, MSG_NOSIGNAL); /* a kick with an unknown field */
    CHECK_EQUAL(wire_ask(fd, (struct message){.type = 63}, NULL).error, -SLOTCOMM_EPROTOCOL);
    close(fd);
}

Test(hostile, only_another_major_version_is_refused) {
    scenario_run((struct scenario){0}, greet_with_other_versions);
}

/* Closes the descriptor. */
static struct iovec map_whole(int fd) {
    struct stat status;
    REQUIRE(fstat(fd, &status) == 0);
    void *memory = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    REQUIRE(memory != MAP_FAILED);
    close(fd);
    return (struct iovec){memory, status.st_size};
}

/* `segment` may be NULL. */
static struct lane_page *open_lane(int fd, const struct token tokens[2], struct iovec *segment) {
    int memory;
    struct message place = GET(fd, &memory, ALLOC, .handle = LANE_HANDLE, .kind = SLOT_INTERNAL,
                               .size = sizeof(struct lane_page));
    struct iovec whole = map_whole(memory);
    if (segment)
        *segment = whole;
    GET(fd, NULL, LANE, .handle = LANE_HANDLE);
    GET(fd, NULL, ALLOC, .handle = OWN_HANDLE, .size = 8);
    CHECK(!GET(fd, NULL, IMPORT, .handle = TARGET_HANDLE, .token = tokens[0]).has_descriptor);
    CHECK(!GET(fd, NULL, IMPORT, .handle = READ_ONLY_HANDLE, .token = tokens[1]).has_descriptor);
    return (struct lane_page *)((char *)whole.iov_base + place.offset);
}

static void submit(int fd, struct lane_page *lane, struct op op) {
    uint32_t size = op.size;
    op.size = 0;
    memcpy(lane->ring, &op, sizeof op);
    memset(lane->ring + sizeof op, op.local ? 0 : 0xee, 8);
    ring_publish(lane->ring, size);
    wire_say(fd, (struct message){.type = MESSAGE_KICK, .handle = LANE_HANDLE});
}

static void submit_bad_ops(void) {
#define PUT(...)                                                                                   \
    { .kind = OP_PUT, .size = 40, __VA_ARGS__ }
    static const struct op OPS[] = {
        PUT(.target = TARGET_HANDLE, .offset = SLOT_SIZE - 7, .length = 8),
        PUT(.target = TARGET_HANDLE, .offset = UINT64_MAX - 3, .length = 8),
        PUT(.target = TARGET_HANDLE, .length = 16),
        PUT(.target = TARGET_HANDLE, .length = 9, .local = OWN_HANDLE),
        PUT(.target = TARGET_HANDLE, .length = 8, .local = TARGET_HANDLE),
        PUT(.target = TARGET_HANDLE, .length = 8, .flags = OP_PLACED),
        PUT(.target = READ_ONLY_HANDLE, .length = 8),
        PUT(.target = OWN_HANDLE, .length = 8),
        PUT(.target = 999, .length = 8),
        {.kind = 200, .size = 32, .target = TARGET_HANDLE},
        {.kind = OP_GET, .size = UINT32_MAX, .target = TARGET_HANDLE, .length = 8},
    };
    static const uint8_t ZEROS[SLOT_SIZE];
    struct token tokens[2];
    slotcomm_slot *slot = NULL;
    if (me.rank == 1) {
        OK(slotcomm_alloc(me.session, SLOT_SIZE, NULL, &slot));
        OK(slotcomm_promote(slot, SLOTCOMM_READ_WRITE, (slotcomm_token *)&tokens[0]));
        OK(slotcomm_promote(slot, SLOTCOMM_READ, (slotcomm_token *)&tokens[1]));
    }
    OK(slotcomm_broadcast(me.group, tokens, sizeof tokens, 1));
    for (size_t i = 0; me.rank == 0 && i < COUNT_OF(OPS); i++) {
        int fd = greet();
        submit(fd, open_lane(fd, tokens, NULL), OPS[i]);
        check_dropped(fd);
    }
    if (me.rank == 0) { /* the same way in works for a good op */
        int fd = greet();
        struct lane_page *lane = open_lane(fd, tokens, NULL);
        submit(fd, lane, (struct op)PUT(.target = TARGET_HANDLE, .offset = 8, .length = 8));
        EVENTUALLY(atomic_load(&lane->completed) == 40);
    }
    OK(slotcomm_fence(me.group, 0));
    const uint8_t *bytes = slotcomm_slot_data(slot);
    CHECK(!bytes || (bytes[8] == 0xee && memcmp(bytes, ZEROS, 8) == 0 &&
                     memcmp(bytes + 16, ZEROS, SLOT_SIZE - 16) == 0));
}

Test(hostile, a_malformed_op_costs_its_connection_and_changes_no_byte) {
    scenario_run((struct scenario){.ranks = 2, .nodes = 2}, submit_bad_ops);
}

/* The kernel holds the descriptors that a user has in flight to the limit on open files, unless
 * that user is root. No other test has this one. */
static struct daemon start_with_few_descriptors(void) {
    enum { DAEMON_USER = 65531, DESCRIPTORS = 64 };
    struct daemon daemon = daemon_at(me.directory, "socket");
    REQUIRE(chown(".", DAEMON_USER, DAEMON_USER) == 0);
    daemon.program = program_fork();
    if (!daemon.program.pid) {
        int program = open(PROGRAM_DIR "/slotcommd", O_PATH | O_CLOEXEC);
        become_user(DAEMON_USER);
        REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTORS, DESCRIPTORS}) == 0);
        REQUIRE(fexecve(program,
                        (char *[]){"slotcommd", "--socket", daemon.socket, "--max-user-sessions=4",
                                   NULL},
                        environ) == 0);
    }
    CHECK_TEXT(program_read_line(&daemon.program), "ready");
    daemon_identify(&daemon);
    return daemon;
}

/* Each of these sessions ends, and its socket keeps the descriptors of four replies. */
static void hoard_replies(const struct daemon *daemon) {
    REQUIRE(seteuid(STRANGER) == 0);
    for (int round = 0; round < 20; round++) {
        int fd = wire_dial(daemon);
        wire_say(fd, (struct message){.type = MESSAGE_HELLO, .id = 1, .version = PROTOCOL_VERSION});
        for (uint64_t handle = 1; handle <= 3; handle++)
            wire_say(fd, (struct message){.type = MESSAGE_ALLOC, .id = 1, .handle = handle});
        shutdown(fd, SHUT_WR);
        REQUIRE(poll(&(struct pollfd){.fd = fd}, 1, -1) == 1);
    }
    REQUIRE(seteuid(0) == 0);
}

static void never_read_replies(void) {
    struct daemon daemon = start_with_few_descriptors();
    int fd = wire_greet(&daemon);
    struct buffer frame = {0};
    uint64_t sent = 0;
    do {
        buffer_clear(&frame);
        sent++;
        REQUIRE(frame_encode(
            &frame,
            &(struct message){.type = MESSAGE_ALLOC, .id = sent, .handle = sent, .size = 1}));
    } while (send(fd, frame.memory, frame.end, MSG_DONTWAIT) > 0 && sent < 100000);
    CHECK(sent > 64 && sent < 100000);
    hoard_replies(&daemon);
    slotcomm_session *other = daemon_connect(&daemon);
    for (int i = 0; i < 200; i++)
        OK(slotcomm_alloc(other, 1, NULL, &(slotcomm_slot *){0}));
    for (uint64_t id = 1; id < sent; id++) /* it was held back, not dropped */
        CHECK_EQUAL(wire_hear(fd, NULL).id, id);
    slotcomm_close(other);
    buffer_free(&frame);
    close(fd);
    CHECK(daemons_stop(&daemon, 1));
}

Test(hostile, a_client_that_reads_no_replies_is_held_back) {
    scenario_run((struct scenario){.needs_root = true}, never_read_replies);
}

static struct message join_alone(int fd, uint32_t inbox, int *roster) {
    GET(fd, NULL, ALLOC, .handle = inbox, .kind = SLOT_INTERNAL, .size = 8);
    struct token token = GET(fd, NULL, PROMOTE, .handle = inbox, .access = SLOTCOMM_READ).token;
    return wire_ask(
        fd, (struct message){.type = MESSAGE_JOIN, .handle = inbox, .size = 1, .token = token},
        roster);
}

static void scribble(struct iovec memory, size_t words, unsigned short state[3]) {
    static const uint32_t MASKS[] = {UINT32_MAX, UINT8_MAX, 7};
    uint32_t *word = memory.iov_base;
    for (size_t i = 0; i < words; i++)
        word[nrand48(state) % (memory.iov_len / sizeof *word)] =
            jrand48(state) & MASKS[i % COUNT_OF(MASKS)];
}

static void fill_with_puts(struct lane_page *lane) {
    for (size_t at = 0; at + 2 * CACHE_LINE < LANE_CAPACITY; at += op_record_size(8))
        *(struct op *)(lane->ring + at) = (struct op){
            .size = op_record_size(8), .kind = OP_PUT, .target = TARGET_HANDLE, .length = 8};
}

/* It changes records while the daemon works through them, and then everything else. */
static void scribble_on_a_session(const struct token tokens[2], unsigned short state[3]) {
    int fd = dial(), page, roster;
    struct iovec mapped[3];
    GET(fd, &page, HELLO, .version = PROTOCOL_VERSION);
    struct lane_page *lane = open_lane(fd, tokens, &mapped[0]);
    CHECK(!join_alone(fd, INBOX_HANDLE, &roster).error);
    mapped[1] = map_whole(page);
    mapped[2] = map_whole(roster);
    fill_with_puts(lane);
    wire_say(fd, (struct message){.type = MESSAGE_KICK, .handle = LANE_HANDLE});
    EVENTUALLY(atomic_load(&lane->completed));
    scribble((struct iovec){lane, sizeof *lane}, 1000, state);
    for (size_t i = 0; i < COUNT_OF(mapped); i++) {
        struct iovec start = {mapped[i].iov_base, MIN(mapped[i].iov_len, 8 * KIB)};
        scribble(start, start.iov_len, state);
    }
    static const char *const TOPICS[] = {"waits", "locks", "slots", "groups", "sessions"};
    for (size_t i = 0; i < COUNT_OF(TOPICS); i++) {
        slotcomm_table *table;
        OK(slotcomm_inspect(me.session, TOPICS[i], &table));
        slotcomm_table_free(table);
    }
    close(fd);
    for (size_t i = 0; i < COUNT_OF(mapped); i++)
        munmap(mapped[i].iov_base, mapped[i].iov_len);
}

/* Gives its bytes, which must be zero. */
static uint8_t *fresh_slot(slotcomm_access access, struct token *token) {
    static const uint8_t ZEROS[SLOT_SIZE];
    slotcomm_slot *slot;
    OK(slotcomm_alloc(me.session, SLOT_SIZE, NULL, &slot));
    OK(slotcomm_promote(slot, access, (slotcomm_token *)token));
    CHECK(memcmp(slotcomm_slot_data(slot), ZEROS, SLOT_SIZE) == 0);
    return slotcomm_slot_data(slot);
}

static void scribble_beside_a_victim(void) {
    struct token tokens[3];
    if (me.rank == 0) {
        unsigned short state[3] = {1};
        hear(1, tokens, sizeof tokens);
        become_user(STRANGER);
        for (int round = 0; round < 30; round++)
            scribble_on_a_session(tokens, state);
        fresh_slot(SLOTCOMM_READ, &tokens[2]);
        slotcomm_slot *slot; /* the way to the victim's slots still works for others */
        OK(slotcomm_import(me.session, (slotcomm_token *)tokens, &slot));
        OK(slotcomm_put(slot, 0, "done", 5) ?: slotcomm_flush(me.session));
        notify(1);
        return;
    }
    uint8_t kept[SLOT_SIZE];
    memset(kept, 0x5a, SLOT_SIZE);
    const uint8_t *before = memcpy(fresh_slot(SLOTCOMM_READ_WRITE, &tokens[2]), kept, SLOT_SIZE);
    const uint8_t *granted = fresh_slot(SLOTCOMM_READ_WRITE, &tokens[0]);
    const uint8_t *after = memcpy(fresh_slot(SLOTCOMM_READ, &tokens[1]), kept, SLOT_SIZE);
    tell(0, tokens, sizeof tokens);
    await(0);
    CHECK_TEXT((const char *)granted, "done");
    CHECK(memcmp(before, kept, SLOT_SIZE) == 0 && memcmp(after, kept, SLOT_SIZE) == 0);
    fresh_slot(SLOTCOMM_READ, &tokens[2]);
}

Test(hostile, scribbling_harms_no_other_user_on_one_node) {
    scenario_run((struct scenario){.ranks = 2, .unjoined = true, .needs_root = true},
                 scribble_beside_a_victim);
}

Test(hostile, scribbling_harms_no_other_user_across_nodes) {
    scenario_run((struct scenario){.ranks = 2, .nodes = 2, .unjoined = true, .needs_root = true},
                 scribble_beside_a_victim);
}

static void check_size_is_fixed(int fd) {
    struct stat status;
    char path[32];
    REQUIRE(fstat(fd, &status) == 0);
    CHECK(ftruncate(fd, 0) != 0 && ftruncate(fd, status.st_size + 1) != 0);
    CHECK(fallocate(fd, 0, status.st_size, 1) != 0 && pwrite(fd, "", 1, status.st_size) < 0);
    CHECK(fcntl(fd, F_ADD_SEALS, F_SEAL_FUTURE_WRITE) != 0 && fchmod(fd, DEFFILEMODE) != 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    CHECK(open(path, O_RDWR | O_TRUNC) < 0 && open(path, O_RDWR) < 0);
    /* What it can do, it does to the daemon's own open file. */
    REQUIRE(fcntl(fd, F_SETFL, O_APPEND | O_NONBLOCK) == 0);
    REQUIRE(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, status.st_size) == 0);
    close(fd);
}

static void tamper_with_descriptors(void) {
    int files[5];
    become_user(STRANGER);
    int fd = dial();
    GET(fd, &files[0], HELLO, .version = PROTOCOL_VERSION);
    GET(fd, &files[1], ALLOC, .handle = 1, .size = SLOT_SIZE);
    GET(fd, &files[2], ALLOC, .handle = 2, .size = 2 * MIB);
    GET(fd, &files[3], ADOPT, .handle = 3, .size = SLOT_SIZE);
    CHECK(!join_alone(fd, INBOX_HANDLE, &files[4]).error);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        check_size_is_fixed(files[i]);
    GET(fd, NULL, ADOPT, .handle = 4, .size = SLOT_SIZE);
    GET(fd, NULL, GOODBYE);
    close(fd);
}

Test(hostile, descriptors_cannot_be_resized_sealed_or_reopened) {
    scenario_run((struct scenario){.unjoined = true, .needs_root = true}, tamper_with_descriptors);
}

/* Its last close sleeps for an hour, because `*reader` takes none of its bytes. */
static int lingering_socket(int *reader) {
    static const char BYTES[64 * KIB];
    struct address address;
    *reader = wire_listen(&address);
    int fd = wire_call(address_format(&address).text);
    REQUIRE(
        !setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 3600}, sizeof(struct linger)));
    while (send(fd, BYTES, sizeof BYTES, MSG_DONTWAIT) > 0)
        continue;
    return fd;
}

static void send_lingering_sockets(void) {
    static const int FLAGS[] = {0, MSG_OOB};
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++) {
        int fd = greet(), reader, parcel = lingering_socket(&reader);
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof parcel)] = {0};
        struct msghdr header = {.msg_iov = &(struct iovec){"x", 1},
                                .msg_iovlen = 1,
                                .msg_control = control,
                                .msg_controllen = sizeof control};
        *CMSG_FIRSTHDR(&header) = (struct cmsghdr){CMSG_LEN(sizeof parcel), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA((struct cmsghdr *)control), &parcel, sizeof parcel);
        stop_daemon(me.node);
        bool sent = sendmsg(fd, &header, FLAGS[i]) == 1;
        REQUIRE(sent || errno == EOPNOTSUPP); /* a kernel can lack urgent data */
        if (!sent)
            close(reader);
        close(parcel);
        continue_daemon(me.node);
        if (sent)
            check_dropped(fd);
    }
}

Test(hostile, a_descriptor_that_is_slow_to_close_stalls_nobody) {
    scenario_run((struct scenario){.own_daemons = true, .unjoined = true}, send_lingering_sockets);
}

static void stop_halfway(void) {
    struct token tokens[2];
    if (me.rank == 1) {
        fresh_slot(SLOTCOMM_READ_WRITE, &tokens[0]);
        fresh_slot(SLOTCOMM_READ, &tokens[1]);
    }
    OK(slotcomm_broadcast(me.group, tokens, sizeof tokens, 1));
    int silent = dial(), mid_frame = greet(), mid_batch = greet();
    send(mid_frame, "\x10\0\0\0\0", 5, MSG_NOSIGNAL);
    if (me.rank == 0) { /* the op that it announces never comes */
        struct lane_page *lane = open_lane(mid_batch, tokens, NULL);
        submit(mid_batch, lane,
               (struct op)PUT(.flags = OP_FOLLOWED, .target = TARGET_HANDLE, .length = 8));
        EVENTUALLY(atomic_load(&lane->completed) == 40);
    }
    fresh_slot(SLOTCOMM_READ, &tokens[0]);
    OK(slotcomm_fence(me.group, 0));
    close(silent);
}

Test(hostile, a_client_that_stops_halfway_holds_up_nobody) {
    scenario_run((struct scenario){.ranks = 2, .nodes = 2}, stop_halfway);
}

static void pile_up_what_is_no_slot(void) {
    struct address silent;
    int listener = wire_listen(&silent);
    EXITS(0, "slotcomm", "keygen", "key");
    struct daemon daemon = configured_daemon(
        "socket",
        "max-user-mappings = 3\nmax-user-handles = 20\nlisten = 127.0.0.1:0\nkey-file = key\n");
    int fd = wire_greet(&daemon);
    for (uint32_t inbox = 1; inbox <= 4; inbox++)
        CHECK_EQUAL(join_alone(fd, inbox, NULL).error, inbox <= 3 ? 0 : -SLOTCOMM_ELIMIT);
    for (int i = 0; i < 20; i++)
        wire_say(fd, (struct message){.type = MESSAGE_LOOK_UP, .id = 1, .address = silent});
    CHECK_EQUAL(wire_hear(fd, NULL).error, -SLOTCOMM_ELIMIT);
    close(fd);
    close(listener);
    CHECK(daemons_stop(&daemon, 1));
}

Test(hostile, groups_and_unanswered_requests_count_against_quotas) {
    scenario_run((struct scenario){.unjoined = true}, pile_up_what_is_no_slot);
}
