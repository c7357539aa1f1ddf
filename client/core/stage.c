#include "client/core/stage.h"

#include "client/core/request.h"
#include "client/core/route.h"
#include "client/core/wait.h"
#include <stdlib.h>

#define STAGE_SIZE (4 * MIB)
#define PIECE_SIZE (512 * KIB)
#define RELAY_SIZE MIB

struct stage_goal {
    const struct lane *lane;
    uint64_t end;
};

/* Acquire: the bytes that were there have been delivered. */
static int has_room(struct wait *wait) {
    const struct stage_goal *goal = wait->context;
    return goal->end - atomic_load_explicit(&goal->lane->stage_freed, memory_order_acquire) <=
           STAGE_SIZE;
}

static int send_piece(struct lane *lane, slotcomm_slot *far, struct op piece,
                      const struct near *near, size_t done) {
    uint64_t start = lane->stage_tail;
    /* An empty stage starts over, to stay in the cache. */
    if (atomic_load(&lane->stage_freed) == start) {
        start = lane->stage_tail = align_up(start, STAGE_SIZE);
        atomic_store(&lane->stage_freed, start);
    } else if (start % STAGE_SIZE + piece.length > STAGE_SIZE) {
        start = align_up(start, STAGE_SIZE);
    }
    struct stage_goal goal = {lane, start + align_up(piece.length, CACHE_LINE)};
    int code =
        wait_until(&(struct wait){lane->session, has_room, &goal, "transfers to another node",
                                  .deadline = lane->room_deadline});
    if (code)
        return code;
    uint8_t *room = lane->stage->data + start % STAGE_SIZE;
    struct errand errand = {.stage_end = goal.end, .from = room, .size = piece.length};
    if (op_writes(&piece))
        copy_bytes(room, (const uint8_t *)near->input + done, piece.length);
    else
        errand.to = (uint8_t *)near->output + done;
    code = submit(lane, far, piece, &(struct near){near->slot, room, room, near->request},
                  lane->stage, &errand);
    if (!code)
        lane->stage_tail = goal.end;
    return code;
}

/* Counts a transfer that went in pieces, once they have all arrived. */
static int send_count(slotcomm_slot *far, const struct op *whole, const struct near *near) {
    uint8_t flags = OP_COUNTED | OP_CHAINED | (whole->flags & OP_FOLLOWED);
    return route_there(far, &(struct op){.kind = whole->kind, .flags = flags}, near);
}

int stage_transfer(struct lane *lane, slotcomm_slot *far, const struct op *op,
                   const struct near *near) {
    int code = lane->stage ? 0 : slot_alloc_internal(lane->session, STAGE_SIZE, &lane->stage);
    if (code || op->length <= PIECE_SIZE)
        return code ?: send_piece(lane, far, *op, near, 0);
    size_t done = 0;
    while (!code && done < op->length) {
        struct op piece = {.kind = op->kind,
                           .flags = done ? 0 : op->flags & ~OP_COUNTED,
                           .offset = op->offset + done,
                           .length = MIN(op->length - done, PIECE_SIZE)};
        if (done + piece.length < op->length || (op->flags & (OP_COUNTED | OP_FOLLOWED)))
            piece.flags |= OP_FOLLOWED;
        code = send_piece(lane, far, piece, near, done);
        done += code ? 0 : piece.length;
    }
    if (!code && (op->flags & OP_COUNTED))
        code = send_count(far, op, near);
    return route_conclude(code, done, far, near);
}

int stage_relay(slotcomm_slot *dst, slotcomm_slot *src, const slotcomm_piece *piece,
                slotcomm_request *request) {
    struct near near = {.input = malloc(MIN(piece->size, RELAY_SIZE) + 1), .request = request};
    if (!near.input)
        return fail_no_memory();
    int code = 0;
    size_t done = 0;
    while (!code && done < piece->size) {
        size_t size = MIN(piece->size - done, RELAY_SIZE);
        code = route_ask(src,
                         &(struct op){.kind = OP_GET,
                                      .flags = OP_FOLLOWED,
                                      .offset = piece->src_offset + done,
                                      .length = size},
                         NULL, (void *)near.input);
        code = code
                   ?: route_there(dst,
                                  &(struct op){.kind = OP_PUT,
                                               .flags = OP_FOLLOWED,
                                               .offset = piece->dst_offset + done,
                                               .length = size},
                                  &near);
        done += code ? 0 : size;
    }
    /* The source counts the transfer only once the destination has. */
    if (!code &&
        (code = route_ask(dst, &(struct op){.kind = OP_PUT, .flags = OP_COUNTED | OP_CHAINED}, NULL,
                          NULL)) == 0)
        done = 1;
    code = code ?: send_count(src, &(struct op){.kind = OP_GET}, &near);
    free((void *)near.input);
    return route_conclude(code, done, dst, &(struct near){.slot = src, .request = request});
}
