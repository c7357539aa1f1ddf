/* Records in a lane, towards another user's slots and towards other nodes. */
#include "tests/fuzz/targets/target.h"

static void run(struct bytes input) {
    script_play(input,
                VERB(SUBMIT) | VERB(SCRIBBLE) | VERB(ACKNOWLEDGE) | VERB(REQUEST) | VERB(HANG_UP));
}

static void seed_copies(uint32_t target) {
    static const struct op COPIES[] = {{.kind = OP_PUT, .length = SLOT_SIZE},
                                       {.kind = OP_PUT, .length = 8},
                                       {.kind = OP_GET, .length = SLOT_SIZE}};
    for (size_t i = 0; i < COUNT_OF(COPIES); i++) {
        struct op op = COPIES[i];
        op.flags = OP_COUNTED;
        op.target = target;
        op.local = HANDLE_OWN;
        seed_op(VERB_SUBMIT, 0, op, BYTES_OF((uint64_t){0}));
    }
    for (unsigned which = 0; which < NEIGHBOURS; which++)
        seed_play((struct step){.verb = VERB_ACKNOWLEDGE, .which = which});
    seed_request(0, (struct message){.type = MESSAGE_RELEASE, .handle = target});
}

static void make_seeds(void) {
    static const uint32_t TARGETS[] = {HANDLE_WRITABLE, HANDLE_REMOTE, HANDLE_REMOTE + 1};
    for (size_t i = 0; i < 2 * COUNT_OF(TARGETS); i++) {
        world_begin();
        if (i % 2)
            seed_copies(TARGETS[i / 2]);
        else
            seed_all_ops(VERB_SUBMIT, 0, TARGETS[i / 2]);
        seed_finish();
        world_end(true);
    }
    world_begin();
    seed_op(VERB_SUBMIT, 0, (struct op){.kind = OP_GET, .target = HANDLE_READABLE, .length = 64},
            (struct bytes){0});
    seed_scribble((struct scribble){ON_DATA, HANDLE_LANE, 0}, BYTES_OF((uint32_t){1}));
    seed_play((struct step){.verb = VERB_HANG_UP});
    seed_finish();
    world_end(true);
}

const struct target RING_TARGET = {.name = "ring", .run = run, .make_seeds = make_seeds};
