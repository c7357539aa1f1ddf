/* Carves one session's small slots out of a few segments, because mappings and descriptors are
 * scarce. A cell is a header and a power of two of bytes; a freed one serves the next slot of its
 * size. Headers lie apart from the bytes, out of reach of a small overrun. */
#pragma once

#include "daemon/memory/segment.h"

#define ARENA_MAX_CELL MIB

struct arena;

struct cell {
    struct cell *next;
    struct arena *arena;
    struct segment *segment;
    size_t header_offset, data_offset;
    unsigned order;
    bool warm; /* it is free, and has kept its pages */
};

struct arena *arena_create(uint32_t uid);
/* Its memory goes once its cells are back. NULL is ignored. */
void arena_abandon(struct arena *arena);

int arena_take(struct arena *arena, size_t size, struct cell **out);

/* Zeroes a cell that is to be given back. If that is better done by freeing its pages it gives
 * false, and a sweep must first call cell_punch. */
bool cell_wipe(struct cell *cell);
void cell_punch(const struct cell *cell);
void arena_give_back(struct cell *cell);
