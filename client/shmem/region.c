#include "client/shmem/region.h"

#include "client/shmem/ending.h"
#include "client/shmem/job.h"
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

typedef ElfW(Phdr) segment_header;

struct region regions[REGION_COUNT];
static struct share *shares; /* by PE and region */
static struct dl_phdr_info executable;

static int note_executable(struct dl_phdr_info *info, UNUSED size_t size, UNUSED void *nothing) {
    executable.dlpi_addr = info->dlpi_addr;
    executable.dlpi_phdr = info->dlpi_phdr;
    executable.dlpi_phnum = info->dlpi_phnum;
    return 1; /* it comes first */
}

static const segment_header *constant_segment_at(uintptr_t address) {
    for (int i = 0; i < executable.dlpi_phnum; i++) {
        const segment_header *segment = &executable.dlpi_phdr[i];
        if ((segment->p_type == PT_GNU_RELRO ||
             (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))) &&
            address - executable.dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static uintptr_t end_of(const segment_header *segment) {
    return executable.dlpi_addr + segment->p_vaddr + segment->p_memsz;
}

bool region_is_constant(const void *address, size_t size) {
    const segment_header *segment = constant_segment_at((uintptr_t)address);
    return segment && size <= end_of(segment) - (uintptr_t)address;
}

/* The pages also hold the linker's table of functions and copies of the C library's variables.
 * Neither this library nor the one below keeps anything there, and no signal handler may run. */
static void adopt(const char *call, struct region *region, uintptr_t start, uintptr_t end) {
    sigset_t all, before;
    *region = (struct region){.start = (uint8_t *)start, .size = end - start};
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = slotcomm_adopt(job.session, region->start, region->size, &region->slot);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    must(call, code);
}

static void adopt_variables(const char *call) {
    int count = REGION_VARIABLES;
    dl_iterate_phdr(note_executable, NULL);
    for (int i = 0; i < executable.dlpi_phnum; i++) {
        const segment_header *segment = &executable.dlpi_phdr[i];
        uintptr_t start = executable.dlpi_addr + segment->p_vaddr;
        const segment_header *constants = constant_segment_at(start);
        start = constants ? end_of(constants) : start;
        if (segment->p_type != PT_LOAD || start >= end_of(segment))
            continue;
        if (count == REGION_COUNT)
            fatal(call, "the program has more than %d writable segments; link it with fewer",
                  REGION_COUNT - REGION_VARIABLES);
        adopt(call, &regions[count++], start, end_of(segment));
    }
}

static void allocate_heap(const char *call, size_t size) {
    struct region *heap = &regions[REGION_HEAP];
    size = roundup(size ?: 1, (size_t)getpagesize());
    slotcomm_slot_options lazy = SLOTCOMM_SLOT_OPTIONS(.lazy = true);
    if (slotcomm_alloc(job.session, size + HEAP_ALIGNMENT, &lazy, &heap->slot))
        fatal(call, "no symmetric heap of %zu bytes, so lower SHMEM_SYMMETRIC_SIZE: %s", size,
              slotcomm_last_error());
    uint8_t *data = slotcomm_slot_data(heap->slot);
    heap->lead = -(uintptr_t)data % HEAP_ALIGNMENT;
    heap->start = data + heap->lead;
    heap->size = size;
}

const struct share *region_share(int region, int pe) {
    return &shares[pe * REGION_COUNT + region];
}

/* Tokens let any session import a region. The offers make every PE a writer of it from the start,
 * so that any death ends a wait on it. */
static void publish(const char *call) {
    struct share own[REGION_COUNT] = {0};
    slotcomm_offer offers[REGION_COUNT];
    size_t count = 0;
    for (; count < REGION_COUNT && regions[count].start; count++) {
        const struct region *region = &regions[count];
        own[count] = (struct share){.size = region->size, .lead = (uint32_t)region->lead};
        must(call, slotcomm_promote(region->slot, SLOTCOMM_READ_WRITE, &own[count].token));
        offers[count] = (slotcomm_offer){.key = job.pe * REGION_COUNT + count, region->slot};
    }
    shares = must_allocate(call, job.size, sizeof own);
    must(call, slotcomm_exchange(job.world, 0, offers, count));
    must(call, slotcomm_allgather(job.world, own, shares, sizeof own));
    for (int region = 0; region < REGION_COUNT; region++)
        if (region_share(region, 0)->size != own[region].size)
            fatal(call, "its global variables differ from those of PE 0; run the same executable "
                        "on all PEs");
}

void regions_create(const char *call, size_t heap_size) {
    allocate_heap(call, heap_size);
    adopt_variables(call);
    publish(call);
}

void regions_free(void) {
    free(shares);
    shares = NULL;
    memset(regions, 0, sizeof regions);
}
