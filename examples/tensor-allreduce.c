/* tensor-allreduce sums a bf16 tensor over all ranks, for several rounds, as a tensor runtime does:
 * with put, signal and wait, in a data and a signal window that last for one round.
 *
 * Each tile has an owner. All ranks put their tile into the owner's inbox; the owner adds them up
 * and puts the sum to all. Nobody waits for anything but the tile that it needs next. */
#include "must.h"

#include <stdio.h>
#include <string.h>

enum { ROUNDS = 5, TILES = 32, TILE_LENGTH = 16 << 10, TILE_SIZE = 2 * TILE_LENGTH };

static int rank, size;
static slotcomm_window *data, *signals;
static size_t tensor, inboxes, sums; /* offsets in `data` */
static size_t arrived, summed;       /* in `signals`, of a word for each tile */

static uint16_t to_bf16(float exact) {
    uint32_t bits;
    memcpy(&bits, &exact, sizeof bits);
    return (uint16_t)(bits >> 16);
}

/* At most 8 ranks hold more than 0 at each place, so that every partial sum is exact. */
static int value_at(int round, int holder, size_t i) {
    return ((size_t)holder + i) % (size_t)size < 8 ? (int)((i + (size_t)round * holder) % 31) - 9
                                                   : 0;
}

static slotcomm_slot *part(slotcomm_window *window, int holder) {
    slotcomm_slot *slot;
    must(slotcomm_window_part(window, holder, &slot));
    return slot;
}

static void open_windows(slotcomm_group *group) {
    must(slotcomm_window_create(group, (size_t)(size + 2) * TILES * TILE_SIZE, &data));
    must(slotcomm_window_create(group, 2 * TILES * sizeof(uint64_t), &signals));
    must(slotcomm_window_carve(data, TILES * TILE_SIZE, 0, &tensor));
    must(slotcomm_window_carve(data, TILES * TILE_SIZE, 0, &sums));
    must(slotcomm_window_carve(data, (size_t)size * TILES * TILE_SIZE, 0, &inboxes));
    must(slotcomm_window_carve(signals, TILES * sizeof(uint64_t), 0, &arrived));
    must(slotcomm_window_carve(signals, TILES * sizeof(uint64_t), 0, &summed));
}

static size_t inbox_of(size_t tile, int sender) {
    return inboxes + (tile * (size_t)size + (size_t)sender) * TILE_SIZE;
}

static void send_tile(int to, size_t to_offset, size_t offset, size_t words, size_t tile) {
    slotcomm_signal signal = {.slot = part(signals, to),
                              .offset = words + tile * sizeof(uint64_t),
                              .value = 1,
                              .add = true};
    must(slotcomm_memcpy_signal(part(data, to), to_offset, part(data, rank), offset, TILE_SIZE,
                                &signal));
}

static void await_words(size_t offset, size_t count, int value) {
    must(slotcomm_await(&(slotcomm_condition){.slot = part(signals, rank),
                                              .offset = offset,
                                              .comparison = SLOTCOMM_EQ,
                                              .value = (uint64_t)value,
                                              .count = count},
                        NULL));
}

static void allreduce(void) {
    const char *bytes = slotcomm_window_data(data);
    for (size_t tile = 0; tile < TILES; tile++)
        send_tile((int)tile % size, inbox_of(tile, rank), tensor + tile * TILE_SIZE, arrived, tile);
    for (size_t tile = (size_t)rank; tile < TILES; tile += (size_t)size) {
        await_words(arrived + tile * sizeof(uint64_t), 1, size);
        for (int sender = 1; sender < size; sender++)
            must(slotcomm_accumulate(part(data, rank), inbox_of(tile, 0),
                                     bytes + inbox_of(tile, sender), TILE_LENGTH, SLOTCOMM_BF16,
                                     SLOTCOMM_SUM));
        for (int to = 0; to < size; to++)
            send_tile(to, sums + tile * TILE_SIZE, inbox_of(tile, 0), summed, tile);
    }
    await_words(summed, TILES, 1);
}

static void run_round(slotcomm_group *group, int round) {
    open_windows(group);
    uint16_t *elements = slotcomm_window_data(data);
    for (size_t i = 0; i < TILES * TILE_LENGTH; i++)
        elements[tensor / 2 + i] = to_bf16((float)value_at(round, rank, i));
    allreduce();
    for (size_t i = 0; i < TILES * TILE_LENGTH; i++) {
        int sum = 0;
        for (int holder = 0; holder < size; holder++)
            sum += value_at(round, holder, i);
        if (elements[sums / 2 + i] != to_bf16((float)sum))
            errx(EXIT_FAILURE, "element %zu is wrong in round %d on rank %d", i, round, rank);
    }
    /* All that others send here has arrived, so the windows can go without a barrier. */
    must(slotcomm_window_free(data));
    must(slotcomm_window_free(signals));
}

int main(void) {
    slotcomm_session *session;
    slotcomm_group *group;
    must(slotcomm_connect(NULL, &session));
    must(slotcomm_join(session, NULL, &group));
    rank = slotcomm_rank(group);
    size = slotcomm_size(group);
    for (int round = 0; round < ROUNDS; round++)
        run_round(group, round);
    must(slotcomm_barrier(group));
    if (rank == 0)
        printf("%d rounds of %d bf16 tiles on %d ranks: all sums are right\n", ROUNDS, TILES, size);
    slotcomm_close(session);
}
