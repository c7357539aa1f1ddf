/* Barriers, and the collectives that move data. */
#include "client/shmem/collective.h"

#include "client/shmem/element.h"
#include "client/shmem/job.h"
#include <stdlib.h>
#include <string.h>

ROUTINE(void, shmem_barrier_all, void) {
    context_barrier(CALL, job.world);
}

ROUTINE(void, shmem_barrier, ACTIVE_SET, UNUSED long *pSync) {
    context_barrier(CALL, ACTIVE_GROUP);
}

ROUTINE(void, shmem_sync_all, void) {
    job_require(CALL);
    must(CALL, slotcomm_barrier(job.world));
}

ROUTINE(void, shmem_sync, ACTIVE_SET, UNUSED long *pSync) {
    must(CALL, slotcomm_barrier(ACTIVE_GROUP));
}

ROUTINE(int, shmem_team_sync, shmem_team_t team) {
    if (!team)
        return -1;
    must(CALL, slotcomm_barrier(team_of(CALL, team)->group));
    return 0;
}

void *collective_set_aside(const struct collective *collective, size_t source_size,
                           size_t dest_size) {
    uintptr_t source = (uintptr_t)collective->source, dest = (uintptr_t)collective->dest;
    if (!source || !source_size || (source - dest >= dest_size && dest - source >= source_size))
        return NULL;
    return memcpy(must_allocate(collective->call, source_size, 1), collective->source, source_size);
}

static size_t own_size(const struct collective *collective) {
    return bytes_of(collective->call, collective->count, collective->width);
}

static size_t total_size(const struct collective *collective) {
    return bytes_of(collective->call, slotcomm_size(collective->group), own_size(collective));
}

static void broadcast(const struct collective *collective, int root, bool includes_root) {
    size_t size = own_size(collective);
    bool is_root = slotcomm_rank(collective->group) == root;
    void *data = is_root ? (void *)collective->source : collective->dest;
    must(collective->call, slotcomm_broadcast(collective->group, data, size, root));
    if (is_root && includes_root && size && collective->dest != data)
        memmove(collective->dest, data, size);
}

static void collect(const struct collective *collective) {
    size_t own = own_size(collective), total = 0, pes = slotcomm_size(collective->group);
    size_t *sizes = must_allocate(collective->call, pes, sizeof *sizes);
    must(collective->call, slotcomm_allgather(collective->group, &own, sizes, sizeof own));
    for (size_t pe = 0; pe < pes; pe++)
        total += sizes[pe];
    void *copy = collective_set_aside(collective, own, total);
    must(collective->call, slotcomm_allgatherv(collective->group, copy ?: collective->source,
                                               collective->dest, sizes, NULL));
    free(copy);
    free(sizes);
}

static void collect_fixed(const struct collective *collective) {
    void *copy = collective_set_aside(collective, own_size(collective), total_size(collective));
    must(collective->call, slotcomm_allgather(collective->group, copy ?: collective->source,
                                              collective->dest, own_size(collective)));
    free(copy);
}

static void all_to_all(const struct collective *collective) {
    void *copy = collective_set_aside(collective, total_size(collective), total_size(collective));
    must(collective->call, slotcomm_alltoall(collective->group, copy ?: collective->source,
                                             collective->dest, own_size(collective)));
    free(copy);
}

static void all_to_all_strided(const struct collective *collective, ptrdiff_t dest_stride,
                               ptrdiff_t source_stride) {
    if (dest_stride < 1 || source_stride < 1)
        fatal(collective->call, "the strides are %td and %td; both must be at least 1", dest_stride,
              source_stride);
    size_t total = total_size(collective), width = collective->width;
    uint8_t *dense = must_allocate(collective->call, total, 1);
    copy_strided(dense, 1, collective->source, source_stride, width, total / width);
    must(collective->call,
         slotcomm_alltoall(collective->group, SLOTCOMM_IN_PLACE, dense, own_size(collective)));
    copy_strided(collective->dest, dest_stride, dense, 1, width, total / width);
    free(dense);
}

/* `define` is one of the two below. Over an active set, a broadcast leaves out the root. */
#define MOVES(define, name, form, T, width, includes_root)                                         \
    define(name##_broadcast##form, T, width, (size_t nelems, int PE_root),                         \
           broadcast(&collective, PE_root, includes_root))                                         \
        define(name##_collect##form, T, width, (size_t nelems), collect(&collective))              \
            define(name##_fcollect##form, T, width, (size_t nelems), collect_fixed(&collective))   \
                define(name##_alltoall##form, T, width, (size_t nelems), all_to_all(&collective))  \
                    define(name##_alltoalls##form, T, width,                                       \
                           (ptrdiff_t dst, ptrdiff_t sst, size_t nelems),                          \
                           all_to_all_strided(&collective, dst, sst))
#define TEAM_MOVE(name, T, width, parameters, body)                                                \
    IN_TEAM(name, T, width, nelems, parameters, body)
#define SET_MOVE(name, T, width, parameters, body)                                                 \
    IN_SET(name, T, width, nelems, parameters, (UNUSED long *pSync), body)
#define TYPED(name, T, unused) MOVES(TEAM_MOVE, name, , T, sizeof(T), true)

SLOTCOMM_SHMEM_TYPES(RMA, TYPED, 0)
MOVES(TEAM_MOVE, , mem, void, 1, true)
MOVES(SET_MOVE, , 32, void, 4, false)
MOVES(SET_MOVE, , 64, void, 8, false)
