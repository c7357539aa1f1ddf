#include "daemon/memory/arena.h"

#include "daemon/log.h"
#include "proto/shared.h"
#include <stdlib.h>

enum { MIN_ORDER = 6, MAX_ORDER = 20, CELLS_PER_SEGMENT = 8192 };
_Static_assert(ARENA_MAX_CELL == 1 << MAX_ORDER, "the largest cell");

#define HEADERS_SIZE (CELLS_PER_SEGMENT * sizeof(struct slot_header))
#define SEGMENT_SIZE (HEADERS_SIZE + 64 * MIB)

/* Freeing pages interrupts every core that maps them, and taking them again costs as much. So a
 * session keeps this many freed bytes, zeroed, for its next slots. */
#define WARM_BYTES (512 * KIB)

struct arena {
    struct cell *free_cells[MAX_ORDER + 1];
    struct segment *segment; /* the one being carved */
    size_t next_header, next_data;
    size_t cells_out, warm_bytes;
    uint32_t uid;
    bool abandoned;
};

struct arena *arena_create(uint32_t uid) {
    struct arena *arena = NEW(struct arena);
    arena->uid = uid;
    return arena;
}

static void free_cell(struct cell *cell) {
    segment_unref(cell->segment);
    free(cell);
}

void arena_abandon(struct arena *arena) {
    if (!arena)
        return;
    for (unsigned order = MIN_ORDER; order <= MAX_ORDER; order++)
        for (struct cell *cell = arena->free_cells[order], *next; cell; cell = next) {
            next = cell->next;
            free_cell(cell);
        }
    segment_unref(arena->segment);
    arena->abandoned = true;
    if (!arena->cells_out)
        free(arena);
}

static int carve(struct arena *arena, unsigned order) {
    size_t size = (size_t)1 << order, offset = align_up(arena->next_data, MIN(size, page_size()));
    if (!arena->segment || arena->next_header == HEADERS_SIZE || offset + size > SEGMENT_SIZE) {
        struct segment *fresh;
        int code = segment_create(arena->uid, SEGMENT_SIZE, true, &fresh);
        if (code)
            return code;
        segment_unref(arena->segment);
        arena->segment = fresh;
        arena->next_header = 0;
        offset = HEADERS_SIZE;
    }
    struct cell *cell = NEW(struct cell);
    *cell = (struct cell){NULL,  arena, segment_ref(arena->segment), arena->next_header, offset,
                          order, false};
    arena->next_header += sizeof(struct slot_header);
    arena->next_data = offset + size;
    arena->free_cells[order] = cell;
    return 0;
}

int arena_take(struct arena *arena, size_t size, struct cell **out) {
    unsigned order = MIN_ORDER;
    while ((size_t)1 << order < size)
        order++;
    int code = arena->free_cells[order] ? 0 : carve(arena, order);
    if (code)
        return code;
    *out = arena->free_cells[order];
    arena->free_cells[order] = (*out)->next;
    arena->cells_out++;
    arena->warm_bytes -= (*out)->warm ? (size_t)1 << order : 0;
    return 0;
}

bool cell_wipe(struct cell *cell) {
    struct arena *arena = cell->arena;
    size_t size = (size_t)1 << cell->order;
    cell->warm = false;
    if (cell->segment->spared)
        return true;
    memset(cell->segment->base + cell->header_offset, 0, sizeof(struct slot_header));
    cell->warm =
        !arena->abandoned && size <= WARM_BYTES / 2 && arena->warm_bytes + size <= WARM_BYTES;
    arena->warm_bytes += cell->warm ? size : 0;
    if (!cell->warm && size >= page_size())
        return false;
    memset(cell->segment->base + cell->data_offset, 0, size);
    return true;
}

void cell_punch(const struct cell *cell) {
    segment_punch(cell->segment, cell->data_offset, (size_t)1 << cell->order);
}

void arena_give_back(struct cell *cell) {
    struct arena *arena = cell->arena;
    arena->cells_out--;
    if (!arena->abandoned) {
        cell->next = arena->free_cells[cell->order];
        arena->free_cells[cell->order] = cell;
        return;
    }
    free_cell(cell);
    if (!arena->cells_out)
        free(arena);
}
