/* A client that breaks the protocol loses its connection, and nobody else anything. */
#include "proto/frame.h"
#include "proto/op.h"

#include "tests/harness/check.h"
#include "tests/harness/rank.h"
#include "tests/harness/scenario.h"
#include <criterion/criterion.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>

enum { LANE_HANDLE = 1, TARGET_HANDLE, OWN_HANDLE, READ_ONLY_HANDLE, SLOT_SIZE = 4096 };

static int dial(void) {
    struct sockaddr_un address;
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    REQUIRE(unix_address(daemon_of(me.node)->socket, &address) == 0 &&
            connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    return fd;
}

static void say(int fd, struct message message) {
    struct buffer frame = {0};
    REQUIRE(frame_encode(&frame, &message));
    send(fd, frame.memory, frame.end, MSG_NOSIGNAL);
    buffer_free(&frame);
}

/* The reply lasts until the next one. `descriptor` may be NULL. */
static struct message ask(int fd, struct message message, int *descriptor) {
    static uint8_t bytes[1024];
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr header = {.msg_iov = &(struct iovec){bytes, sizeof bytes},
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = descriptor ? sizeof control : 0};
    message.id = 1;
    say(fd, message);
    ssize_t size = recvmsg(fd, &header, 0);
    REQUIRE(size > 0 && frame_decode(bytes, size, sizeof bytes, &message) == size);
    if (descriptor)
        memcpy(descriptor, CMSG_DATA((struct cmsghdr *)control), sizeof *descriptor);
    return message;
}

static int greet(void) {
    int fd = dial();
    CHECK_EQUAL(
        ask(fd, (struct message){.type = MESSAGE_HELLO, .version = PROTOCOL_VERSION}, NULL).error,
        0);
    return fd;
}

static void check_dropped(int fd) {
    char byte;
    CHECK(recv(fd, &byte, 1, 0) <= 0);
    close(fd);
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

static void greet_with_other_versions(void) {
    int fd = dial();
    struct message reply = ask(
        fd, (struct message){.type = MESSAGE_HELLO, .version = PROTOCOL_VERSION + (1 << 16)}, NULL);
    CHECK(reply.error == -SLOTCOMM_EPROTOCOL &&
          memmem(reply.text.data, reply.text.size, "2.0 and this daemon 1.0", 23));
    CHECK_EQUAL(
        ask(fd, (struct message){.type = MESSAGE_HELLO, .version = PROTOCOL_VERSION + 9}, NULL)
            .error,
        0);
    send(fd, "\x06\0\0\0\0\x0a\x7f\xa2hi", 10, MSG_NOSIGNAL); /* a kick with an unknown field */
    CHECK_EQUAL(ask(fd, (struct message){.type = 63}, NULL).error, -SLOTCOMM_EPROTOCOL);
    close(fd);
}

Test(hostile, only_another_major_version_is_refused) {
    scenario_run((struct scenario){0}, greet_with_other_versions);
}

static struct lane_page *open_lane(int fd, const struct token tokens[2]) {
    int memory;
    struct message place = ask(fd,
                               (struct message){.type = MESSAGE_ALLOC,
                                                .handle = LANE_HANDLE,
                                                .kind = SLOT_INTERNAL,
                                                .size = sizeof(struct lane_page)},
                               &memory);
    uint8_t *segment = mmap(NULL, place.extent, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    REQUIRE(segment != MAP_FAILED && ftruncate(memory, 0) != 0);
    close(memory);
    CHECK_EQUAL(ask(fd, (struct message){.type = MESSAGE_LANE, .handle = LANE_HANDLE}, NULL).error,
                0);
    CHECK_EQUAL(
        ask(fd, (struct message){.type = MESSAGE_ALLOC, .handle = OWN_HANDLE, .size = 8}, NULL)
            .error,
        0);
    CHECK_EQUAL(
        ask(fd,
            (struct message){.type = MESSAGE_IMPORT, .handle = TARGET_HANDLE, .token = tokens[0]},
            NULL)
            .error,
        0);
    CHECK_EQUAL(ask(fd,
                    (struct message){
                        .type = MESSAGE_IMPORT, .handle = READ_ONLY_HANDLE, .token = tokens[1]},
                    NULL)
                    .error,
                0);
    return (struct lane_page *)(segment + place.offset);
}

static void submit(int fd, struct lane_page *lane, struct op op) {
    uint32_t size = op.size;
    op.size = 0;
    memcpy(lane->ring, &op, sizeof op);
    memset(lane->ring + sizeof op, op.local ? 0 : 0xee, 8);
    ring_publish(lane->ring, size);
    say(fd, (struct message){.type = MESSAGE_KICK, .handle = LANE_HANDLE});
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
        submit(fd, open_lane(fd, tokens), OPS[i]);
        check_dropped(fd);
    }
    if (me.rank == 0) { /* the same way in works for a good op */
        int fd = greet();
        struct lane_page *lane = open_lane(fd, tokens);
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

static void never_read_replies(void) {
    int fd = greet();
    struct buffer frame = {0};
    uint64_t sent = 0;
    do {
        buffer_clear(&frame);
        sent++;
        REQUIRE(frame_encode(
            &frame,
            &(struct message){.type = MESSAGE_ALLOC, .id = sent, .handle = sent, .size = 1}));
    } while (send(fd, frame.memory, frame.end, MSG_DONTWAIT) > 0 && sent < 100000);
    CHECK(sent < 100000);
    slotcomm_slot *slot;
    OK(slotcomm_alloc(me.session, 1, NULL, &slot));
    buffer_free(&frame);
    close(fd);
}

Test(hostile, a_client_that_reads_no_replies_is_held_back) {
    scenario_run((struct scenario){0}, never_read_replies);
}
