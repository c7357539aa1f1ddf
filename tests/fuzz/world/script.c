#include "tests/fuzz/world/script.h"

#include "daemon/memory/slot.h"
#include "daemon/peer/stream.h"

bool script_next(struct bytes *script, struct step *out) {
    if (!script->size)
        return false;
    uint8_t first;
    bytes_take(script, &first, sizeof first);
    size_t gap = strlen(SCRIPT_SEPARATOR);
    const char *start = script->data, *end = memmem(start, script->size, SCRIPT_SEPARATOR, gap);
    *out = (struct step){first / 2, first % 2, {start, end ? (size_t)(end - start) : script->size}};
    *script =
        end ? (struct bytes){end + gap, script->size - out->rest.size - gap} : (struct bytes){0};
    return true;
}

void bytes_take(struct bytes *from, void *out, size_t size) {
    size_t taken = MIN(size, from->size);
    memset(out, 0, size);
    if (!taken)
        return;
    memcpy(out, from->data, taken);
    *from = (struct bytes){(const char *)from->data + taken, from->size - taken};
}

static void submit(struct bytes record, bool as_it_is) {
    struct slot *slot = suspect_slot(0, HANDLE_LANE);
    if (!slot || slot->size < sizeof(struct lane_page))
        return;
    struct op op;
    bytes_take(&record, &op, sizeof op);
    uint64_t tail = op.local ? sizeof(uint64_t) : MAX(op_input_size(&op), op_output_size(&op));
    uint32_t size = op_record_size(MIN(tail, MAX_INLINE));
    uint8_t *ring = ((struct lane_page *)slot->data)->ring;
    struct op *place = ring_prepare(ring, LANE_CAPACITY, world.lane_position, size);
    *place = op;
    bytes_take(&record, place + 1, size - sizeof op);
    ring_publish(place, as_it_is ? op.size : size);
    world.lane_position = ring_next(LANE_CAPACITY, world.lane_position, size);
    client_request(world.suspects,
                   body_of((struct message){.type = MESSAGE_KICK, .handle = HANDLE_LANE}));
}

static void scribble(unsigned which, struct bytes rest) {
    struct scribble where;
    bytes_take(&rest, &where, sizeof where);
    const struct slot *slot = suspect_slot(which, where.handle);
    void *memory = suspect_page(which);
    size_t size = sizeof(struct session_page);
    if (memory && where.surface % SURFACE_COUNT == ON_DESK)
        memory = &suspect_page(which)->desk, size = sizeof(struct assist_desk);
    if (slot && where.surface % SURFACE_COUNT == ON_DATA)
        memory = slot->data, size = slot->size;
    if (slot && where.surface % SURFACE_COUNT == ON_HEADER)
        memory = slot->header, size = sizeof *slot->header;
    if (memory && where.offset < size)
        bytes_take(&rest, (char *)memory + where.offset, MIN(rest.size, size - where.offset));
    daemon_turn();
}

static void send_record(unsigned which, struct bytes rest) {
    static union {
        struct op op;
        uint8_t bytes[LANE_MAX_RECORD];
    } record;
    struct op op;
    bytes_take(&(struct bytes){rest.data, rest.size}, &op, sizeof op);
    uint64_t size = op.kind < RECORD_ANSWER ? op_record_size(MIN(op_input_size(&op), MAX_INLINE))
                                            : align_up(MAX(rest.size, sizeof op), RING_ALIGNMENT);
    size = MIN(size, sizeof record);
    bytes_take(&rest, &record, size);
    record.op.size = size;
    neighbour_send(which, (struct bytes){&record, size});
}

static void send_filler(unsigned which, struct bytes rest) {
    static const uint8_t ZEROS[UINT16_MAX];
    uint16_t count;
    bytes_take(&rest, &count, sizeof count);
    neighbour_send(which, (struct bytes){ZEROS, count});
}

void step_play(struct step step) {
    struct client *suspect = &world.suspects[step.which];
    uint32_t notice;
    switch (step.verb) {
    case VERB_REQUEST:
        client_request(suspect, step.rest);
        break;
    case VERB_SEND:
        client_send(suspect, step.rest);
        break;
    case VERB_HANG_UP:
        socket_close(&suspect->fd);
        daemon_turn();
        break;
    case VERB_SUBMIT:
        submit(step.rest, step.which);
        break;
    case VERB_SCRIBBLE:
        scribble(step.which, step.rest);
        break;
    case VERB_INSPECT:
        client_inspect_all(step.which ? 0 : SUSPECT_UID);
        break;
    case VERB_ACKNOWLEDGE:
        neighbour_acknowledge(step.which);
        break;
    case VERB_CONTROL:
        neighbour_send_control(step.which, step.rest);
        break;
    case VERB_RECORD:
        send_record(step.which, step.rest);
        break;
    case VERB_STREAM:
        neighbour_send(step.which, step.rest);
        break;
    case VERB_FILLER:
        send_filler(step.which, step.rest);
        break;
    case VERB_NOTICE:
        bytes_take(&step.rest, &notice, sizeof notice);
        fabric_give_notice(notice);
        break;
    default:
        neighbour_link(step.which);
    }
}

void script_play(struct bytes script, unsigned verbs) {
    enum { MOST_STEPS = 100 };
    struct step step;
    world_begin();
    for (int steps = 0; steps < MOST_STEPS && script_next(&script, &step); steps++) {
        step.verb %= VERB_COUNT;
        if (verbs & 1U << step.verb)
            step_play(step);
    }
    world_end(!(verbs >> FIRST_DISHONEST_VERB));
}
