/* Records and control messages from daemons that hold the cluster key. */
#include "tests/fuzz/targets/target.h"

#include "daemon/peer/export.h"
#include "daemon/peer/stream.h"

enum { INBOX = HANDLE_UNUSED + 16, GROUP = 7 };

static void run(struct bytes input) {
    script_play(input, ~0U);
}

#define CONTROL(name, ...) seed_control(which, (struct message){.type = PEER_##name, __VA_ARGS__})

/* Gives the token that names the suspect's join. */
static struct token join_at(unsigned which, uint32_t inbox) {
    seed_request(0, (struct message){
                        .type = MESSAGE_ALLOC, .handle = inbox, .size = 64, .kind = SLOT_INTERNAL});
    struct message promotion = {.type = MESSAGE_PROMOTE, .handle = inbox, .access = SLOTCOMM_READ};
    struct token token = seed_request(0, promotion).token;
    seed_request(0, (struct message){.type = MESSAGE_JOIN,
                                     .handle = inbox,
                                     .size = 3,
                                     .token = token,
                                     .address = daemon_address(1 + which),
                                     .timeout = 60000});
    return token;
}

static void seed_group(unsigned which) {
    struct member members[3] = {{.inbox = join_at(which, INBOX + which)}};
    for (size_t rank = 0; rank < COUNT_OF(members); rank++)
        members[rank].who.node = daemon_address(rank);
    CONTROL(GONE, .key = GROUP + which, .rank = 2, .kind = FATE_RELEASED, .offset = 1);
    CONTROL(ROSTER, .key = GROUP + which, .data = BYTES_OF(members));
}

void seed_busy_neighbour(unsigned which) {
    seed_all_ops(VERB_RECORD, which, HANDLE_WRITABLE);
    seed_group(which);
}

static const struct export *writable_export(unsigned which) {
    return export_find(neighbour_peer(which), HANDLE_WRITABLE);
}

static void seed_ops(unsigned which) {
    seed_all_ops(VERB_RECORD, which, HANDLE_WRITABLE);
    seed_play((struct step){VERB_NOTICE, which, BYTES_OF(writable_export(which)->notice)});
    CONTROL(WRITER_DIED, .handle = HANDLE_WRITABLE);
    CONTROL(FORGET, .slot = 1);
    CONTROL(FORGET);
    CONTROL(DROPPED, .handle = HANDLE_WRITABLE);
}

/* The suspect holds the range locks of its own slot, so that accumulates there are put off. */
static void seed_parking(unsigned which) {
    struct message promotion = {
        .type = MESSAGE_PROMOTE, .handle = HANDLE_OWN, .access = SLOTCOMM_READ_WRITE};
    struct scribble holder = {ON_HEADER, HANDLE_OWN, offsetof(struct slot_header, ranges.holders)};
    CONTROL(IMPORT, .handle = HANDLE_OWN, .token = seed_request(0, promotion).token);
    for (int round = 0; round < 2; round++) {
        seed_scribble(holder, BYTES_OF((uint32_t){0}));
        seed_scribble(holder, BYTES_OF((uint32_t){1}));
        seed_all_ops(VERB_RECORD, which, HANDLE_OWN);
    }
    seed_request(0, (struct message){.type = MESSAGE_RELEASE, .handle = HANDLE_OWN});
}

static void seed_meetings(unsigned which) {
    seed_group(which);
    CONTROL(ROLL_CALL, .key = GROUP + which);
    CONTROL(GONE, .key = GROUP + which, .flag = true);
    CONTROL(JOIN_FAILED, .token = join_at(which, INBOX + NEIGHBOURS), .error = 1);
    for (uint64_t i = 0; i < 3; i++)
        CONTROL(JOIN, .text = bytes_of("g"), .rank = i % 2, .size = 2, .timeout = 60000);
    CONTROL(WITHDRAW, .text = bytes_of("g"), .kind = FATE_DIED);
}

static void seed_answers(unsigned which) {
    seed_op(VERB_SUBMIT, 0,
            (struct op){.kind = OP_GET, .target = HANDLE_REMOTE + which, .length = 8},
            (struct bytes){0});
    struct stream_record answer[2] = {{.kind = RECORD_ANSWER, .number = 1}};
    seed_play((struct step){VERB_RECORD, which, BYTES_OF(answer)});
    struct stream_record beat = {.size = sizeof beat, .kind = RECORD_BEAT};
    seed_play((struct step){VERB_STREAM, which, BYTES_OF(beat)});
    seed_request(0, (struct message){.type = MESSAGE_LOOK_UP,
                                     .text = bytes_of("n"),
                                     .address = daemon_address(1 + which)});
    CONTROL(FOUND, .id = store->last_id);
    CONTROL(LOOK_UP, .id = 1, .text = bytes_of("n"), .data = BYTES_OF((uint32_t){1}));
    CONTROL(LOOK_UP, .id = 2, .flag = true);
    CONTROL(NUDGE, .key = 1);
    CONTROL(HOSTING, .key = 1);
    CONTROL(REVOKED, .handle = 1, .kind = FATE_RELEASED);
}

static void seed_cargo(unsigned which, uint8_t kind, uint64_t length) {
    struct op record = {
        .kind = kind, .flags = OP_COUNTED, .target = HANDLE_WRITABLE, .length = length};
    seed_op(VERB_RECORD, which, record, (struct bytes){0});
    if (kind == RECORD_WRITE || kind == RECORD_REPLY)
        seed_play((struct step){VERB_FILLER, which, BYTES_OF((uint16_t){length})});
}

static void seed_bulk(unsigned which) {
    for (enum op_kind kind = OP_PUT; kind <= OP_GET; kind++) {
        struct op copy = {.kind = kind,
                          .flags = OP_COUNTED,
                          .target = HANDLE_REMOTE + which,
                          .local = HANDLE_OWN,
                          .length = SLOT_SIZE};
        seed_op(VERB_SUBMIT, 0, copy, BYTES_OF((uint64_t){0}));
    }
    for (int kind = RECORD_WRITE; kind <= RECORD_REPLY; kind++)
        if (peer_carries_cargo(neighbour_peer(which)))
            seed_cargo(which, kind, SLOT_SIZE);
    seed_play((struct step){.verb = VERB_ACKNOWLEDGE, .which = which});
}

static void seed_restart(unsigned which) {
    seed_group(which);
    CONTROL(PAUSE);
    CONTROL(PAUSED);
    CONTROL(PARTING);
    seed_play((struct step){.verb = VERB_RELINK, .which = which});
    CONTROL(RESUME);
    CONTROL(IMPORTED, .handle = 1, .access = SLOTCOMM_READ_WRITE, .size = SLOT_SIZE);
    CONTROL(IMPORT, .handle = HANDLE_WRITABLE, .token = world.writable);
}

/* What the last run sent can still be in the fabric when the next one has linked. */
static void check_that_only_the_current_run_counts(void) {
    enum { ON_FABRIC = 1 };
    struct op put = {
        .size = sizeof put, .kind = OP_PUT, .flags = OP_COUNTED, .target = HANDLE_WRITABLE};
    world_begin();
    const struct slot_header *header = writable_export(ON_FABRIC)->slot->header;
    uint32_t notice = writable_export(ON_FABRIC)->notice;
    fabric_give_notice(notice);
    neighbour_send(ON_FABRIC, BYTES_OF(put));
    EXPECT(slot_header_counts(header).received == 2);

    struct neighbour past = neighbours[ON_FABRIC];
    neighbour_link(ON_FABRIC);
    struct neighbour current = neighbours[ON_FABRIC];
    neighbours[ON_FABRIC].link = past.link;
    fabric_give_notice(notice);
    neighbour_send(ON_FABRIC, BYTES_OF(put));
    EXPECT(slot_header_counts(header).received == 2);
    neighbours[ON_FABRIC] = current;
    world_end(true);
}

static void make_seeds(void) {
    check_that_only_the_current_run_counts();
    static void (*const SEEDS[])(unsigned) = {seed_ops,     seed_parking, seed_meetings,
                                              seed_answers, seed_bulk,    seed_restart};
    for (size_t i = 0; i < NEIGHBOURS * COUNT_OF(SEEDS); i++) {
        world_begin();
        SEEDS[i / NEIGHBOURS](i % NEIGHBOURS);
        seed_finish();
        world_end(true);
    }
}

const struct target PEER_TARGET = {.name = "peer", .run = run, .make_seeds = make_seeds};
