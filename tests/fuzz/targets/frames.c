/* Requests on a client's socket. */
#include "tests/fuzz/targets/target.h"

#include <slotcomm/name.h>

enum { PERSISTENT = HANDLE_UNUSED, ADOPTED, INBOX, SECOND_INBOX, OPENED };

static void run(struct bytes input) {
    script_play(input, VERB(REQUEST) | VERB(SEND) | VERB(HANG_UP) | VERB(SCRIBBLE) | VERB(INSPECT));
}

#define REQUEST(which, name, ...)                                                                  \
    seed_request(which, (struct message){.type = MESSAGE_##name, __VA_ARGS__})

static struct token promote(unsigned which, uint32_t handle) {
    return REQUEST(which, PROMOTE, .handle = handle, .access = SLOTCOMM_READ_WRITE).token;
}

static void join(unsigned which, uint32_t inbox, const char *name, uint32_t size) {
    REQUEST(which, ALLOC, .handle = inbox, .size = 64, .kind = SLOT_INTERNAL);
    REQUEST(which, JOIN, .handle = inbox, .text = bytes_of(name), .rank = which, .size = size,
            .token = promote(which, inbox), .timeout = 60000);
}

static void petition(unsigned which, uint32_t handle, struct op op) {
    struct {
        struct op op;
        struct op_preface preface;
    } whole = {.op = op};
    REQUEST(which, PETITION, .handle = handle, .data = BYTES_OF(whole));
}

static void seed_locks(void) {
    REQUEST(1, IMPORT, .handle = HANDLE_OWN, .token = promote(0, HANDLE_OWN));
    for (unsigned which = 0; which < 2; which++)
        petition(which, HANDLE_OWN,
                 (struct op){.kind = OP_LOCK, .type = SLOTCOMM_EXCLUSIVE, .operation = LOCK_QUEUE});
    petition(1, HANDLE_OWN, (struct op){.kind = OP_WATCH});
}

static void seed_groups(void) {
    join(0, INBOX, "pair", 2);
    join(1, INBOX, "pair", 2);
    join(0, SECOND_INBOX, "crowd", 3);
}

static void seed_names(void) {
    REQUEST(0, ALLOC, .handle = PERSISTENT, .size = 100, .kind = SLOT_PERSISTENT);
    REQUEST(0, PUBLISH, .handle = PERSISTENT, .text = bytes_of("n"), .kind = SLOTCOMM_EVERYONE,
            .access = SLOTCOMM_READ);
    REQUEST(1, IMPORT, .handle = OPENED, .token = REQUEST(1, LOOK_UP, .text = bytes_of("n")).token);
    REQUEST(1, LOOK_UP, .text = bytes_of("n"), .address = daemon_address(1));
    REQUEST(0, ADOPT, .handle = ADOPTED, .offset = 4099, .size = 5000);
    REQUEST(0, EVENTS);
}

/* The daemon gives up a desk without a job very soon, so the job is there before the kick. */
static void seed_assist(uint8_t type) {
    struct assist_desk desk = {
        .claims = (union assist_claims){.back = 2}.word,
        .job = {HANDLE_OWN, HANDLE_LANE, 0, 0, 2 * ASSIST_UNIT, type, SLOTCOMM_SUM},
        .client_core = -1};
    seed_scribble((struct scribble){.surface = ON_DESK}, (struct bytes){&desk, CACHE_LINE});
    REQUEST(0, KICK, .flag = true);
}

static void greet_second(void) {
    REQUEST(1, HELLO, .version = PROTOCOL_VERSION);
}

void seed_busy_client(void) {
    greet_second();
    seed_locks();
    seed_groups();
    seed_names();
}

static void begin(void) {
    world_begin();
    greet_second();
}

static void finish(void) {
    seed_finish();
    world_end(true);
}

static void make_seeds(void) {
    begin();
    seed_locks();
    seed_play((struct step){.verb = VERB_INSPECT});
    REQUEST(0, RUNG, .handle = HANDLE_OWN);
    petition(0, HANDLE_OWN, (struct op){.kind = OP_LOCK, .operation = LOCK_RELEASE});
    REQUEST(0, REVOKE, .token = promote(0, HANDLE_OWN));
    REQUEST(0, FORGET, .key = 1);
    REQUEST(0, RELEASE, .handle = HANDLE_OWN);
    finish();

    begin();
    seed_groups();
    struct wait_note note = {.since = 1, .seat = INBOX, .awaited_count = 1, .awaited = {1}};
    seed_scribble((struct scribble){ON_PAGE, 0, offsetof(struct session_page, notes)},
                  BYTES_OF(note));
    seed_play((struct step){.verb = VERB_INSPECT, .which = 1});
    REQUEST(0, LEAVE, .handle = INBOX);
    seed_play((struct step){.verb = VERB_HANG_UP});
    finish();

    begin();
    seed_assist(0);
    seed_assist(SLOTCOMM_INT64);
    finish();

    begin();
    seed_names();
    REQUEST(1, LOOK_UP, .text = bytes_of("shared"), .kind = SLOTCOMM_OF_ANYONE);
    REQUEST(1, IMPORT, .handle = HANDLE_READABLE, .token = world.suspects[1].reply.token);
    REQUEST(1, LOOK_UP, .flag = true);
    REQUEST(1, INSPECT, .text = bytes_of("checks"));
    REQUEST(1, REMOVE, .text = bytes_of("n"));
    REQUEST(0, GOODBYE);
    finish();

    begin();
    struct bytes frame = frame_of(body_of((struct message){.type = MESSAGE_END, .key = 4}));
    seed_play((struct step){VERB_SEND, 1, {frame.data, 5}});
    seed_play((struct step){VERB_SEND, 1, {(const char *)frame.data + 5, frame.size - 5}});
    finish();
}

const struct target FRAMES_TARGET = {.name = "frames", .run = run, .make_seeds = make_seeds};
