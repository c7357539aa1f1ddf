#include "tests/fuzz/world/script.h"

enum { MOST_SEEDS = 64 };

static struct buffer script, seeds[MOST_SEEDS];
static size_t count;

void seed_keep(struct bytes input) {
    EXPECT(count < MOST_SEEDS && buffer_append(&seeds[count++], input.data, input.size));
}

void seed_finish(void) {
    seed_keep(bytes_in(&script));
    seed_discard();
}

void seed_discard(void) {
    buffer_clear(&script);
}

size_t seed_count(void) {
    return count;
}

struct bytes seed_at(size_t index) {
    return bytes_in(&seeds[index]);
}

void seed_note(struct step step) {
    EXPECT(buffer_append(&script, &(uint8_t){2 * step.verb + step.which}, 1) &&
           buffer_append(&script, step.rest.data, step.rest.size) &&
           buffer_append(&script, SCRIPT_SEPARATOR, strlen(SCRIPT_SEPARATOR)));
}

void seed_play(struct step step) {
    seed_note(step);
    step_play(step);
}

struct message seed_request(unsigned which, struct message request) {
    request.id = 1;
    seed_note((struct step){VERB_REQUEST, which, body_of(request)});
    return client_ask(&world.suspects[which], request);
}

void seed_control(unsigned which, struct message message) {
    seed_play((struct step){VERB_CONTROL, which, body_of(message)});
}

static void play_joined(enum verb verb, unsigned which, struct bytes head, struct bytes tail) {
    struct buffer both = {0};
    EXPECT(buffer_append(&both, head.data, head.size) &&
           buffer_append(&both, tail.data, tail.size));
    seed_play((struct step){verb, which, bytes_in(&both)});
    buffer_free(&both);
}

void seed_scribble(struct scribble where, struct bytes bytes) {
    play_joined(VERB_SCRIBBLE, 0, BYTES_OF(where), bytes);
}

void seed_op(enum verb verb, unsigned which, struct op op, struct bytes input) {
    play_joined(verb, which, BYTES_OF(op), input);
    EXPECT(suspect_slot(0, HANDLE_LANE));
}

void seed_all_ops(enum verb verb, unsigned which, uint32_t target) {
    struct {
        struct op_preface preface;
        struct pattern pattern;
        uint32_t indices[2];
    } strided = {0}, list = {.preface.pattern = 1};
    char why[PATTERN_WHY_SIZE];
    EXPECT(!pattern_init_strided(&strided.pattern, 8, 3, 2, why));
    EXPECT(!pattern_init_list(&list.pattern, 8, (uint32_t[]){5, 1}, sizeof(uint32_t), 2, why));
    struct bytes operands = BYTES_OF((struct op_operands){1, 2}), preface = BYTES_OF(list.preface);
    const struct {
        struct op op;
        struct bytes input;
    } ops[] = {
        {{.kind = OP_PUT, .flags = OP_COUNTED | OP_LAZY, .length = 16}, operands},
        {{.kind = OP_PUBLISH, .flags = OP_ORDERED, .offset = 8, .length = 16}, operands},
        {{.kind = OP_GET, .flags = OP_COUNTED, .offset = SLOT_SIZE - 8, .length = 8}, {0}},
        {{.kind = OP_COUNTS, .flags = OP_FENCED}, {0}},
        {{.kind = OP_ATOMIC, .type = SLOTCOMM_INT32, .operation = ELEMENT_ATOMIC_ADD, .length = 8},
         operands},
        {{.kind = OP_FETCH, .type = SLOTCOMM_INT64, .operation = ELEMENT_ATOMIC_SWAP, .length = 8},
         operands},
        {{.kind = OP_FILL, .flags = OP_CHAINED, .type = SLOTCOMM_INT16, .length = 64}, operands},
        {{.kind = OP_TEACH, .length = sizeof list - sizeof list.preface}, BYTES_OF(list)},
        {{.kind = OP_GATHER, .length = 16}, preface},
        {{.kind = OP_SCATTER, .type = SLOTCOMM_INT64, .operation = SLOTCOMM_SUM, .length = 16},
         preface},
        {{.kind = OP_SCATTER, .flags = OP_DESCRIBED | OP_COUNTED, .length = 16}, BYTES_OF(strided)},
        {{.kind = OP_WATCH}, preface},
        {{.kind = OP_LOCK, .type = SLOTCOMM_EXCLUSIVE, .operation = LOCK_QUEUE}, preface},
        {{.kind = OP_LOCK, .type = SLOTCOMM_SHARED, .offset = 128, .length = 8}, preface},
        {{.kind = OP_LOCK, .operation = LOCK_RELEASE, .offset = 128, .length = 8}, preface},
    };
    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        struct op op = ops[i].op;
        op.target = target;
        seed_op(verb, which, op, ops[i].input);
    }
}
