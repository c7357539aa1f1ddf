/* All PEs make the same calls and so reach the same offsets. The books are in private memory, where
 * no stray put can harm them. */
#include "client/shmem/heap.h"

#include "client/shmem/context.h"
#include "client/shmem/job.h"
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

#define uthash_fatal(message) fatal("the symmetric heap", "%s", message)
#include <uthash.h>

enum { GRAIN = _Alignof(max_align_t), CACHE_LINE = 64 };

/* The blocks tile the heap, and no two gaps touch. */
struct block {
    size_t offset, size;
    bool is_gap;
    struct block *prev, *next;         /* by offset */
    struct block *prev_gap, *next_gap; /* among the gaps */
    UT_hash_handle hh;                 /* among the others */
};

static struct block *blocks, *gaps, *taken;
static size_t untouched; /* from this offset on, the heap is still zero */

static void add_gap(const char *call, struct block *after, size_t offset, size_t size) {
    struct block *gap = must_allocate(call, 1, sizeof *gap);
    *gap = (struct block){.offset = offset, .size = size, .is_gap = true};
    DL_APPEND_ELEM(blocks, after, gap);
    DL_PREPEND2(gaps, gap, prev_gap, next_gap);
}

void heap_create(const char *call) {
    add_gap(call, NULL, 0, regions[REGION_HEAP].size);
}

void heap_free(void) {
    HASH_CLEAR(hh, taken);
    for (struct block *next; blocks; blocks = next) {
        next = blocks->next;
        free(blocks);
    }
    gaps = NULL;
}

static bool fits(const struct block *gap, size_t offset, size_t size) {
    return offset - gap->offset <= gap->size && size <= gap->size - (offset - gap->offset);
}

static void *take(const char *call, struct block *gap, size_t offset, size_t size) {
    size_t end = offset + roundup(size, GRAIN), gap_end = gap->offset + gap->size;
    if (offset > gap->offset)
        add_gap(call, gap == blocks ? NULL : gap->prev, gap->offset, offset - gap->offset);
    if (end < gap_end)
        add_gap(call, gap, end, gap_end - end);
    DL_DELETE2(gaps, gap, prev_gap, next_gap);
    gap->is_gap = false;
    gap->offset = offset;
    gap->size = end - offset;
    HASH_ADD(hh, taken, offset, sizeof gap->offset, gap);
    untouched = MAX(untouched, end);
    return regions[REGION_HEAP].start + offset;
}

/* From the smallest gap that serves, which keeps the large ones whole. */
static void *take_anywhere(const char *call, size_t size, size_t alignment) {
    struct block *best = NULL;
    alignment = MAX(alignment, size < CACHE_LINE ? GRAIN : CACHE_LINE);
    for (struct block *gap = gaps; gap; gap = gap->next_gap)
        if (fits(gap, roundup(gap->offset, alignment), size) && (!best || gap->size < best->size))
            best = gap;
    return best ? take(call, best, roundup(best->offset, alignment), size) : NULL;
}

static void absorb_next(struct block *gap) {
    struct block *next = gap->next;
    gap->size += next->size;
    DL_DELETE(blocks, next);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the list holds `next`
    DL_DELETE2(gaps, next, prev_gap, next_gap);
    free(next);
}

/* Gives the gap that the block becomes part of. */
static struct block *give_back(struct block *block) {
    HASH_DEL(taken, block);
    block->is_gap = true;
    DL_PREPEND2(gaps, block, prev_gap, next_gap);
    if (block->next && block->next->is_gap)
        absorb_next(block);
    if (block != blocks && block->prev->is_gap)
        absorb_next(block = block->prev);
    return block;
}

static struct block *block_at(const char *call, const void *address) {
    struct block *block;
    size_t offset = region_offset(REGION_HEAP, address);
    job_require(call);
    HASH_FIND(hh, taken, &offset, sizeof offset, block);
    if (!block)
        fatal(call,
              "%p is no block of the symmetric heap; pass what shmem_malloc gave, and free "
              "it only once",
              address);
    return block;
}

/* A barrier that also gives all PEs the largest of their numbers, so that the heap stays symmetric
 * even if they asked for different sizes. */
static void agree(const char *call, uint64_t *numbers, size_t count) {
    context_quiet(call, &default_context);
    must(call, slotcomm_allreduce(job.world, SLOTCOMM_IN_PLACE, numbers, count, SLOTCOMM_UINT64,
                                  SLOTCOMM_MAX));
}

static size_t agree_on_block(const char *call, const struct block *block, size_t size) {
    uint64_t numbers[] = {size, block->offset, ~block->offset};
    agree(call, numbers, 3);
    if (numbers[1] != ~numbers[2])
        fatal(call, "the PEs passed different blocks; pass the same on all");
    return numbers[0];
}

static void *allocate(const char *call, size_t size, size_t alignment) {
    uint64_t wish[] = {size, alignment};
    if (!size)
        return NULL;
    agree(call, wish, 2);
    if (__builtin_popcountl(wish[1]) != 1 || wish[1] > HEAP_ALIGNMENT)
        return NULL;
    return take_anywhere(call, wish[0], wish[1]);
}

static void release(const char *call, void *address) {
    if (!address)
        return;
    struct block *block = block_at(call, address);
    agree_on_block(call, block, 0);
    give_back(block);
}

static void *resize(const char *call, void *address, size_t size) {
    if (!address)
        return allocate(call, size, GRAIN);
    struct block *block = block_at(call, address);
    size_t offset = block->offset, old_size = block->size;
    size = agree_on_block(call, block, size);
    struct block *gap = give_back(block);
    if (!size)
        return NULL;
    if (fits(gap, offset, size))
        return take(call, gap, offset, size);
    void *moved = take_anywhere(call, size, GRAIN);
    if (moved)
        memmove(moved, address, old_size);
    else
        take(call, gap, offset, old_size);
    context_barrier(call, job.world);
    return moved;
}

ROUTINE(void *, shmem_calloc, size_t count, size_t size) {
    size_t bytes, used = untouched;
    uint8_t *memory =
        allocate(CALL, __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes, GRAIN);
    size_t offset = region_offset(REGION_HEAP, memory);
    if (memory && offset < used) {
        memset(memory, 0, MIN(bytes, used - offset));
        context_barrier(CALL, job.world);
    }
    return memory;
}

ROUTINE(void *, shmem_malloc, size_t size) {
    return allocate(CALL, size, GRAIN);
}

ROUTINE(void *, shmem_malloc_with_hints, size_t size, UNUSED long hints) {
    return allocate(CALL, size, GRAIN);
}

ROUTINE(void *, shmem_align, size_t alignment, size_t size) {
    return allocate(CALL, size, alignment);
}

ROUTINE(void *, shmem_realloc, void *ptr, size_t size) {
    return resize(CALL, ptr, size);
}

ROUTINE(void, shmem_free, void *ptr) {
    release(CALL, ptr);
}

ROUTINE(void *, shmalloc, size_t size) {
    return allocate(CALL, size, GRAIN);
}

ROUTINE(void *, shmemalign, size_t alignment, size_t size) {
    return allocate(CALL, size, alignment);
}

ROUTINE(void *, shrealloc, void *ptr, size_t size) {
    return resize(CALL, ptr, size);
}

ROUTINE(void, shfree, void *ptr) {
    release(CALL, ptr);
}
