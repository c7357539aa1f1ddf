/* A context turns a symmetric address and a PE into a slot and an offset.
 *
 * One that reaches other nodes has a session, and so rings, of its own. Within the node a transfer
 * is a plain copy, so all contexts share the default one's handles there. */
#pragma once

#include "client/shmem/ending.h"
#include "client/shmem/region.h"
#include "client/shmem/team.h"
#include <pthread.h>
#include <stdatomic.h>

/* One region of one PE. The other fields are set before `slot`, which is imported at first use. */
struct part {
    _Atomic(slotcomm_slot *) slot;
    uint32_t lead;
    bool is_far;
};

struct slotcomm_shmem_context {
    struct part (*parts)[REGION_COUNT]; /* by the PE's number in the team */
    unsigned size;
    bool is_shared; /* among threads */
    slotcomm_session *session;
    const team_state *team;
    pthread_mutex_t import_lock;
    struct slotcomm_shmem_context *prev, *next;
};
typedef struct slotcomm_shmem_context context_state;

extern context_state default_context __attribute__((visibility("hidden")));

void context_open_default(const char *call);
void context_close_default(void);
/* Those that the program made from the team, or from any if that is NULL. */
void contexts_destroy(const char *call, const team_state *team);

void context_quiet(const char *call, const context_state *context);
/* Completes the default context's transfers, and then waits for the group. */
void context_barrier(const char *call, slotcomm_group *group);

/* Who makes a call, and towards which PE of the context's team. */
struct access {
    const char *call;
    context_state *context;
    int pe;
};

struct target {
    slotcomm_slot *slot;
    size_t offset;
    bool is_far;
};

_Noreturn void context_refuse(const char *call) __attribute__((cold));
_Noreturn void context_fail(const char *call, const context_state *context, int pe, int code)
    __attribute__((cold));

ALWAYS_INLINE context_state *context_of(const char *call, shmem_ctx_t handle) {
    if (unlikely(!handle))
        context_refuse(call);
    return handle == SHMEM_CTX_DEFAULT ? &default_context : handle;
}

ALWAYS_INLINE void access_must(struct access access, int code) {
    if (unlikely(code))
        context_fail(access.call, access.context, access.pe, code);
}

/* Checks everything, and imports the part if need be. */
struct target context_find(const char *call, context_state *context, int pe, const void *address,
                           size_t size);

ALWAYS_INLINE bool find_in(int region, struct access access, const void *address, size_t size,
                           struct target *out) {
    size_t offset = region_offset(region, address), room = regions[region].size;
    if (offset >= room || unlikely(size > room - offset))
        return false;
    const struct part *part = &access.context->parts[access.pe][region];
    /* Acquire: another thread may just have imported it. */
    out->slot = atomic_load_explicit(&part->slot, memory_order_acquire);
    if (unlikely(!out->slot))
        return false;
    out->offset = offset + part->lead;
    out->is_far = part->is_far;
    return true;
}

/* The usual cases, without a call. */
ALWAYS_INLINE bool find_quickly(struct access access, const void *address, size_t size,
                                struct target *out) {
    return likely((unsigned)access.pe < access.context->size) &&
           (likely(find_in(REGION_HEAP, access, address, size, out)) ||
            find_in(REGION_VARIABLES, access, address, size, out));
}

ALWAYS_INLINE struct target find(struct access access, const void *address, size_t size) {
    struct target target;
    return likely(find_quickly(access, address, size, &target))
               ? target
               : context_find(access.call, access.context, access.pe, address, size);
}

/* Defines a routine on the default context and on a given one. Its parameters, in parentheses,
 * include `pe`, and its body has `access`. */
#define IN_CONTEXTS(result, name, parameters, ...)                                                 \
    ON_DEFAULT(result, name, parameters, __VA_ARGS__)                                              \
    ROUTINE(result, shmem_ctx##name, shmem_ctx_t ctx, UNPACK parameters) {                         \
        struct access access = {CALL, context_of(CALL, ctx), pe};                                  \
        __VA_ARGS__;                                                                               \
    }
#define ON_DEFAULT(result, name, parameters, ...)                                                  \
    ROUTINE(result, shmem##name, UNPACK parameters) {                                              \
        struct access access = {CALL, &default_context, pe};                                       \
        __VA_ARGS__;                                                                               \
    }
