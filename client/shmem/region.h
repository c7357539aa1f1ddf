/* Symmetric memory: the heap, and the executable's writable segments. Each is one slot on each PE,
 * and a symmetric address is a region and an offset. */
#pragma once

#include "client/shmem/routine.h"

/* A program of the large or medium code model has more than one segment of variables. */
enum { REGION_HEAP, REGION_VARIABLES, REGION_COUNT = 4 };

/* Every PE's heap starts at a multiple of it. */
#define HEAP_ALIGNMENT ((size_t)16 << 20)

struct region {
    uint8_t *start; /* NULL if the region is not in use */
    size_t size;
    slotcomm_slot *slot;
    size_t lead; /* of the slot, before `start` */
};

/* What a PE tells the others about one of its regions. */
struct share {
    uint64_t size;
    uint32_t lead;
    slotcomm_token token;
};

extern struct region regions[REGION_COUNT] __attribute__((visibility("hidden")));

/* Collective. */
void regions_create(const char *call, size_t heap_size);
/* Closing the session frees the slots. */
void regions_free(void);

const struct share *region_share(int region, int pe);

ALWAYS_INLINE size_t region_offset(int region, const void *address) {
    return (uintptr_t)address - (uintptr_t)regions[region].start;
}

/* Gives -1 for an address that is not symmetric. */
ALWAYS_INLINE int region_of(const void *address) {
    for (int region = 0; region < REGION_COUNT; region++)
        if (region_offset(region, address) < regions[region].size)
            return region;
    return -1;
}

/* Whether the bytes are among the executable's constants, which are the same on every PE. */
bool region_is_constant(const void *address, size_t size);
