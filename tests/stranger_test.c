/* Callers without the cluster key, and addresses that a client has made up. */
#include "tests/harness/wire.h"

#include "proto/limits.h"
#include "tests/harness/rank.h"
#include "tests/harness/scenario.h"
#include "tests/harness/settings.h"
#include <criterion/criterion.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>

enum { NONCE_SIZE = 32, STRANGER = 65534, IDLE_CALLERS = 1000, SLOT_SIZE = 1 << 20 };

#define STRANGER_TEST(name, ...)                                                                   \
    static void name(void);                                                                        \
    Test(stranger, name) {                                                                         \
        scenario_run((struct scenario){.unjoined = true, __VA_ARGS__}, name);                      \
    }                                                                                              \
    static void name(void)

static const uint8_t NOTHING[SLOT_SIZE];

static struct daemon listening_daemon(const char *name, const char *more) {
    char settings[256];
    if (access("key", F_OK) != 0)
        EXITS(0, "slotcomm", "keygen", "key");
    snprintf(settings, sizeof settings, "key-file = key\nlisten = 127.0.0.1:0\n%s\n", more);
    return configured_daemon(name, settings);
}

/* The fabric address of its first peer, or nothing. */
static struct address_text first_peer_of(slotcomm_session *session) {
    struct address_text fabric = {""};
    slotcomm_table *peers;
    OK(slotcomm_inspect(session, "peers", &peers));
    for (size_t i = 0; peers->row_count && i < peers->column_count; i++)
        if (strcmp(peers->columns[i].name, "fabric") == 0)
            snprintf(fabric.text, sizeof fabric.text, "%s", peers->cells[i].text);
    slotcomm_table_free(peers);
    return fabric;
}

/* Checks that the frame holds nothing but its type and that many bytes. */
static struct bytes hear_only(int fd, enum message_type type, size_t size) {
    struct message heard = wire_hear(fd, NULL);
    struct message bare = {.type = type, .data = {heard.data.data, size}};
    struct buffer frames[2] = {0};
    REQUIRE(frame_encode(&frames[0], &heard) && frame_encode(&frames[1], &bare));
    CHECK(heard.data.size == size && frames[0].end == frames[1].end &&
          memcmp(frames[0].memory, frames[1].memory, frames[0].end) == 0);
    buffer_free(&frames[0]);
    buffer_free(&frames[1]);
    return heard.data;
}

static int trade_nonces(const struct daemon *daemon, struct bytes nonce) {
    int fd = wire_call(daemon->address);
    wire_say(fd, (struct message){.type = PEER_NONCE, .data = nonce});
    CHECK(memcmp(hear_only(fd, PEER_NONCE, NONCE_SIZE).data, nonce.data, NONCE_SIZE) != 0);
    return fd;
}

STRANGER_TEST(a_caller_without_the_key_learns_nothing_and_is_dropped) {
    struct daemon daemon = listening_daemon("socket", "peer-timeout-ms = 1000");
    struct bytes nonce = {NOTHING, NONCE_SIZE};
    int silent = wire_call(daemon.address), halfway = trade_nonces(&daemon, nonce);
    for (uint64_t type = MESSAGE_REPLY; type <= PEER_HOSTING; type++) {
        int fd = type % 2 ? wire_call(daemon.address) : trade_nonces(&daemon, nonce);
        wire_say(fd, (struct message){.type = type, .id = 1, .version = PROTOCOL_VERSION});
        wire_await_end(fd);
    }
    int forger = trade_nonces(&daemon, nonce);
    wire_say(forger, (struct message){.type = PEER_SEALED, .data = {NOTHING, 100}});
    hear_only(forger, PEER_SEALED, 0);
    wire_await_end(forger);

    /* Bytes that keep coming do not put the deadline off. */
    struct pollfd dripping = {.fd = wire_call(daemon.address), .events = POLLIN};
    send(dripping.fd, &(uint32_t){1000}, sizeof(uint32_t), MSG_NOSIGNAL);
    while (poll(&dripping, 1, 200) == 0)
        send(dripping.fd, "", 1, MSG_NOSIGNAL);
    wire_await_end(dripping.fd);
    wire_await_end(silent);
    wire_await_end(halfway);

    slotcomm_session *session = daemon_connect(&daemon);
    CHECK_TEXT(first_peer_of(session).text, "");
    slotcomm_close(session);
    CHECK(daemons_stop(&daemon, 1));
}

struct recording {
    uint8_t bytes[512];
    struct message message;
};

static void relay(int from, int to, struct recording *out) {
    out->message = wire_hear(from, NULL);
    REQUIRE(out->message.data.size && out->message.data.size <= sizeof out->bytes);
    out->message.data.data = memcpy(out->bytes, out->message.data.data, out->message.data.size);
    wire_say(to, out->message);
}

static void look_up_at(int client, struct address address) {
    wire_say(client, (struct message){.type = MESSAGE_LOOK_UP, .id = 1, .address = address});
}

STRANGER_TEST(a_replayed_handshake_fails_in_both_directions, .nodes = 2, .ranks_on = {1, 0}) {
    struct address middle;
    struct recording nonces[2], cards[2];
    int listener = wire_listen(&middle), client = wire_greet(daemon_of(0));
    look_up_at(client, middle);
    int dialler = accept(listener, NULL, NULL), acceptor = wire_call(daemon_of(1)->address);
    relay(dialler, acceptor, &nonces[0]);
    relay(acceptor, dialler, &nonces[1]);
    relay(dialler, acceptor, &cards[0]);
    relay(acceptor, dialler, &cards[1]);
    struct message reply = wire_hear(client, NULL); /* both cards opened, or it would not know */
    CHECK_TEXT(address_format(&reply.address).text, daemon_of(1)->address);

    acceptor = trade_nonces(daemon_of(1), nonces[0].message.data);
    wire_say(acceptor, cards[0].message);
    hear_only(acceptor, PEER_SEALED, 0);
    wire_await_end(acceptor);

    for (int reflects = 0; reflects < 2; reflects++) {
        look_up_at(client, middle);
        dialler = accept(listener, NULL, NULL);
        hear_only(dialler, PEER_NONCE, NONCE_SIZE);
        wire_say(dialler, nonces[1].message);
        struct message own_card = wire_hear(dialler, NULL);
        wire_say(dialler, reflects ? own_card : cards[1].message);
        CHECK_EQUAL(wire_hear(client, NULL).error, -SLOTCOMM_EAUTH);
    }
}

static void call_idly(const char *address) {
    struct rlimit files;
    REQUIRE(getrlimit(RLIMIT_NOFILE, &files) == 0 &&
            setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) == 0);
    for (int i = 0; i < IDLE_CALLERS; i++) {
        int fd = wire_call(address);
        send(fd, "\x03", i % 2, MSG_NOSIGNAL); /* half of them stop in the middle of a header */
    }
}

/* Gives a handle, on this rank's node, for a new slot of another daemon. */
static slotcomm_slot *slot_at(slotcomm_session *owner, slotcomm_slot **own) {
    slotcomm_token token;
    slotcomm_slot *slot;
    OK(slotcomm_alloc(owner, SLOT_SIZE, NULL, own));
    OK(slotcomm_promote(*own, SLOTCOMM_READ_WRITE, &token));
    OK(slotcomm_import(me.session, &token, &slot));
    return slot;
}

static void check_bulk_arrives(slotcomm_slot *slot, slotcomm_slot *own) {
    slotcomm_slot *source;
    OK(slotcomm_alloc(me.session, SLOT_SIZE, NULL, &source));
    memset(slotcomm_slot_data(source), 1, SLOT_SIZE);
    OK(slotcomm_memcpy(slot, 0, source, 0, SLOT_SIZE) ?: slotcomm_flush(me.session));
    OK(slotcomm_fence_slot(own, 0, 1));
    CHECK(memcmp(slotcomm_slot_data(own), slotcomm_slot_data(source), SLOT_SIZE) == 0);
}

#define TWO_NODES .nodes = 2, .ranks_on = {1, 0}, .own_daemons = true

static void outnumber_descriptors(const char *address) {
    struct rlimit fewer = {IDLE_CALLERS / 4, IDLE_CALLERS / 4};
    REQUIRE(prlimit(daemon_of(1)->pid, RLIMIT_NOFILE, &fewer, NULL) == 0);
    call_idly(address);
}

STRANGER_TEST(idle_callers_block_no_peer_and_no_client, TWO_NODES) {
    outnumber_descriptors(daemon_of(1)->address);
    close(trade_nonces(daemon_of(1), (struct bytes){NOTHING, NONCE_SIZE})); /* all were accepted */
    slotcomm_session *owner = daemon_connect(daemon_of(1));
    slotcomm_slot *own, *slot = slot_at(owner, &own);
    check_bulk_arrives(slot, own);
    slotcomm_close(owner);
}

/* Records how the provider calls from an endpoint with that port, and repeats it to the target from
 * the daemons' own host: as it is, and with each bit of its header flipped. */
static void pose_as(const char *fabric, const char *target) {
    enum { HEADER_BITS = 32 * 8 };
    struct address recorder;
    uint8_t request[256];
    char own[64];
    snprintf(own, sizeof own, "127.0.0.2%s", strchr(fabric, ':'));
    int listener = wire_listen(&recorder);
    struct address_text callee = address_format(&recorder);
    struct program stranger = START("fabric-stranger", callee.text, own);
    ssize_t size = recv(accept(listener, NULL, NULL), request, sizeof request, 0);
    REQUIRE(size > 0 && kill(stranger.pid, SIGKILL) == 0);
    program_finish(stranger);
    for (int bit = -1; bit < HEADER_BITS; bit++) {
        uint8_t flip = bit < 0 ? 0 : 1 << bit % 8, *flipped = &request[MAX(bit, 0) / 8];
        int fd = wire_call(target);
        *flipped ^= flip;
        REQUIRE(send(fd, request, (size_t)size, 0) == size);
        *flipped ^= flip;
        wire_await_end(fd);
    }
}

STRANGER_TEST(a_caller_without_the_key_is_not_let_into_the_fabric, TWO_NODES, .by_fabric = true) {
    uint64_t received;
    slotcomm_session *owner = daemon_connect(daemon_of(1));
    slotcomm_slot *own, *slot = slot_at(owner, &own);
    struct address_text fabric = first_peer_of(me.session), posed = first_peer_of(owner);
    if (daemons_use_adapter()) {
        EXITS(0, "fabric-stranger", fabric.text, daemon_host());
    } else {
        outnumber_descriptors(fabric.text);
        pose_as(posed.text, fabric.text);
    }
    OK(slotcomm_slot_counts(own, NULL, &received));
    CHECK(received == 0 && memcmp(slotcomm_slot_data(own), NOTHING, SLOT_SIZE) == 0);
    check_bulk_arrives(slot, own);
    slotcomm_close(owner);
}

static bool was_called(int listener) {
    return poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, 0) == 1;
}

STRANGER_TEST(a_made_up_token_makes_no_call, TWO_NODES) {
    struct address elsewhere;
    int listener = wire_listen(&elsewhere);
    struct token token;
    slotcomm_slot *slot;
    OK(slotcomm_alloc(me.session, 1, NULL, &slot));
    OK(slotcomm_promote(slot, SLOTCOMM_READ, (slotcomm_token *)&token));
    token.owner = elsewhere;
    FAILS_SAYING(slotcomm_import(me.session, (slotcomm_token *)&token, &slot), SLOTCOMM_EAUTH,
                 address_format(&elsewhere).text);
    CHECK(!was_called(listener));
}

STRANGER_TEST(another_user_has_only_the_usual_ports_called, .needs_root = true) {
    struct address own, elsewhere;
    int listener = wire_listen(&elsewhere);
    close(wire_listen(&own));
    char settings[128];
    EXITS(0, "slotcomm", "keygen", "key");
    int length = snprintf(settings, sizeof settings, "key-file = key\nlisten = %s\n",
                          address_format(&own).text);
    struct daemon daemon = configured_daemon("socket", settings);
    REQUIRE(seteuid(STRANGER) == 0);
    int client = wire_greet(&daemon);
    REQUIRE(seteuid(0) == 0);

    look_up_at(client, elsewhere);
    CHECK_EQUAL(wire_hear(client, NULL).error, -SLOTCOMM_EPERM);
    wire_get(client,
             (struct message){.type = MESSAGE_ALLOC, .handle = 1, .kind = SLOT_INTERNAL, .size = 8},
             NULL);
    struct message join = {.type = MESSAGE_PROMOTE, .handle = 1, .access = SLOTCOMM_READ};
    join = (struct message){.type = MESSAGE_JOIN,
                            .size = 2,
                            .address = elsewhere,
                            .token = wire_get(client, join, NULL).token};
    CHECK_EQUAL(wire_ask(client, join, NULL).error, -SLOTCOMM_EPERM);
    CHECK(!was_called(listener));

    snprintf(settings + length, sizeof settings - length, "peer-ports = any\n");
    reconfigure(&daemon, settings, "reloaded");
    look_up_at(client, elsewhere);
    hear_only(accept(listener, NULL, NULL), PEER_NONCE, NONCE_SIZE);
    CHECK(daemons_stop(&daemon, 1));
}

STRANGER_TEST(a_user_has_only_so_many_calls_under_way) {
    enum { MOST_CALLS = 256 };
    struct daemon daemon = listening_daemon("socket", "peer-timeout-ms = 60000");
    int client = wire_greet(&daemon);
    for (int i = 0; i <= MOST_CALLS; i++) {
        struct address silent;
        wire_listen(&silent);
        look_up_at(client, silent);
    }
    CHECK_EQUAL(wire_hear(client, NULL).error, -SLOTCOMM_ELIMIT);
    CHECK(daemons_stop(&daemon, 1));
}
