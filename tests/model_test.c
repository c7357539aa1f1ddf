/* Random transfers against a model. All ranks draw the same numbers, so each knows every transfer
 * and can apply it to plain arrays. SLOTCOMM_TEST_SEED tries other histories. */
#include "tests/harness.h"

#include <string.h>

enum { SIZE = 1 << 20, HALF = SIZE / 2, ROUNDS = 30, TRANSFERS = 24 };
enum kind { COPY, SUBMIT, PUT, FROM_WRAPPED, GET, KINDS };

/* In a round all read from one half of the slots, and write disjoint ranges of the other. */
static struct model {
    char bytes[SIZE];
    uint64_t sent, received;
    size_t written; /* of this round's half */
    slotcomm_slot *slot;
} models[MOST_RANKS];

struct transfer {
    int caller;
    enum kind kind;
    struct model *to, *from;
    slotcomm_piece piece;
    slotcomm_request *request;
    char *fetched;
};

static uint64_t state;

static uint64_t draw(uint64_t bound) {
    return random_below(&state, bound);
}

static void seed(void) {
    state = strtoull(getenv("SLOTCOMM_TEST_SEED") ?: "1", NULL, 10) * 1000 + me.size;
}

static struct transfer draw_transfer(int round) {
    struct transfer transfer = {0};
    transfer.caller = (int)draw(me.size);
    transfer.kind = (enum kind)draw(KINDS);
    transfer.from = &models[draw(me.size)];
    transfer.to = &models[draw(me.size)];

    size_t room = HALF - transfer.to->written, size = draw((size_t)2 << draw(19)) % (room + 1);
    transfer.piece.size = size;
    transfer.piece.src_offset = round % 2 * HALF + draw(HALF - size + 1);
    transfer.piece.dst_offset = (round + 1) % 2 * HALF + transfer.to->written;
    return transfer;
}

static void apply_to_model(const struct transfer *transfer) {
    const slotcomm_piece *piece = &transfer->piece;
    transfer->from->sent += transfer->kind != PUT && transfer->kind != FROM_WRAPPED;
    if (transfer->kind == GET)
        return;
    memcpy(transfer->to->bytes + piece->dst_offset, transfer->from->bytes + piece->src_offset,
           piece->size);
    transfer->to->written += piece->size;
    transfer->to->received++;
}

static int start(struct transfer *transfer) {
    slotcomm_slot *to = transfer->to->slot, *from = transfer->from->slot;
    slotcomm_piece piece = transfer->piece;
    char *source = transfer->from->bytes + piece.src_offset;
    switch (transfer->kind) {
    case COPY:
        return slotcomm_memcpy(to, piece.dst_offset, from, piece.src_offset, piece.size);
    case SUBMIT:
        return slotcomm_submit(to, from, &piece, 1, &transfer->request);
    case PUT:
        return slotcomm_put(to, piece.dst_offset, source, piece.size);
    case FROM_WRAPPED:
        return slotcomm_memcpy(to, piece.dst_offset, wrapped_slot(source, piece.size), 0,
                               piece.size);
    default:
        transfer->fetched = pattern_new(piece.size, 0);
        return slotcomm_get(transfer->fetched, from, piece.src_offset, piece.size);
    }
}

static void conclude(struct transfer *transfer) {
    OK(slotcomm_wait(&transfer->request));
    if (transfer->fetched)
        CHECK(memcmp(transfer->fetched, transfer->from->bytes + transfer->piece.src_offset,
                     transfer->piece.size) == 0);
    free(transfer->fetched);
    transfer->to->written = 0;
}

static void transfers_match_the_model(void) {
    seed();
    slotcomm_slot *own = exchange_new_slots(0, SIZE);
    pattern_fill(bytes_of(own), SIZE, me.rank);
    for (int rank = 0; rank < me.size; rank++) {
        pattern_fill(models[rank].bytes, SIZE, rank);
        models[rank].slot = rank == me.rank ? own : looked_up(0, rank);
    }
    for (int round = 0; round < ROUNDS; round++) {
        meet();
        struct transfer transfers[TRANSFERS];
        for (size_t i = 0; i < TRANSFERS; i++) {
            transfers[i] = draw_transfer(round);
            apply_to_model(&transfers[i]);
            if (transfers[i].caller == me.rank)
                OK(start(&transfers[i]));
        }
        OK(slotcomm_fence(me.group, 0));
        CHECK(memcmp(bytes_of(own), models[me.rank].bytes, SIZE) == 0);
        CHECK_EQUAL(sent_count(own), models[me.rank].sent);
        CHECK_EQUAL(received_count(own), models[me.rank].received);
        for (size_t i = 0; i < TRANSFERS; i++)
            conclude(&transfers[i]);
    }
}

SCENARIO_OF(model, transfers_of_one_rank, transfers_match_the_model, .ranks = 1)
SCENARIO_OF(model, transfers_on_one_node, transfers_match_the_model, .ranks = 4)
ACROSS_NODES_OF(model, transfers_of_two_ranks, transfers_match_the_model, .ranks_on = {1, 1})
ACROSS_NODES_OF(model, transfers_of_six_ranks, transfers_match_the_model, .ranks_on = {2, 1, 3})

enum { KEYS = 12 };

/* One tag's table. A slot's size tells which exchange it came from. */
static struct entry {
    bool known_to[MOST_RANKS], doomed;
    size_t size;
} entries[KEYS];

static bool is_taken(uint64_t key) {
    return !is_zero(entries[key].known_to, sizeof entries[key].known_to) || entries[key].doomed;
}

static void exchange_random_key(size_t size) {
    uint64_t key = draw(KEYS);
    bool offering = (int)draw(me.size) == me.rank;
    if (entries[key].doomed) /* whether it is free before the fence is left open */
        return;
    slotcomm_offer offer = {.key = key, .slot = offering ? new_slot(size) : NULL};
    FAILS(slotcomm_exchange(me.group, 0, &offer, offering), is_taken(key) ? SLOTCOMM_EDUPKEY : 0);
    if (is_taken(key))
        return;
    memset(entries[key].known_to, true, me.size);
    entries[key].size = size;
}

static void drop_or_destroy_random_key(void) {
    uint64_t key = draw(KEYS);
    int rank = (int)draw(me.size);
    bool destroying = draw(3) == 0;
    if (!entries[key].known_to[rank])
        return;
    if (rank == me.rank)
        OK((destroying ? slotcomm_destroy : slotcomm_drop)(me.group, 0, key));
    entries[key].doomed |= destroying;
    entries[key].known_to[rank] = destroying;
}

static void fence_table(void) {
    OK(slotcomm_fence(me.group, 0));
    for (size_t key = 0; key < KEYS; key++)
        if (entries[key].doomed)
            entries[key] = (struct entry){0};
}

static void check_entry(uint64_t key) {
    slotcomm_slot *slot = NULL;
    FAILS(slotcomm_lookup(me.group, 0, key, &slot),
          entries[key].known_to[me.rank] ? 0 : SLOTCOMM_ENOKEY);
    if (entries[key].known_to[me.rank])
        CHECK(slotcomm_slot_size(slot) == entries[key].size && try_write(slot) == 0);
    OK(slotcomm_release(slot));
}

BEHAVIOUR(model, tables_match_the_model, .ranks = 3) {
    seed();
    for (size_t step = 1; step <= 400; step++) {
        uint64_t choice = draw(8);
        if (choice == 0)
            fence_table();
        else if (choice < 4)
            exchange_random_key(step);
        else
            drop_or_destroy_random_key();
        check_entry(draw(KEYS));
    }
}
