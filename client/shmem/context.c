#include "client/shmem/context.h"

#include "client/shmem/job.h"
#include <stdlib.h>
#include <utlist.h>

context_state default_context;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static context_state *contexts;

static void open_context(const char *call, context_state *context, const team_state *team,
                         slotcomm_session *session, long options) {
    *context = (context_state){.parts = must_allocate(call, team->size, sizeof *context->parts),
                               .size = team->size,
                               .is_shared = job.thread_level > SHMEM_THREAD_FUNNELED &&
                                            !(options & SHMEM_CTX_PRIVATE),
                               .session = session,
                               .team = team,
                               .import_lock = PTHREAD_MUTEX_INITIALIZER};
}

void context_open_default(const char *call) {
    open_context(call, &default_context, team_of(call, SHMEM_TEAM_WORLD), job.session, 0);
}

void context_close_default(void) {
    free(default_context.parts);
    default_context = (context_state){0};
}

void context_refuse(const char *call) {
    fatal(call, "the context is SHMEM_CTX_INVALID; check what its creation returned");
}

void context_fail(const char *call, const context_state *context, int pe, int code) {
    fatal_code(call, code, context->team->members[pe]);
}

/* `handle` is the one to use, or NULL to import one. */
static slotcomm_slot *fill_part(struct access access, int region, slotcomm_slot *handle) {
    context_state *context = access.context;
    struct part *part = &context->parts[access.pe][region];
    const struct share *share = region_share(region, context->team->members[access.pe]);
    int code = 0;
    pthread_mutex_lock(&context->import_lock);
    if (!part->slot &&
        (handle || (code = slotcomm_import(context->session, &share->token, &handle)) == 0)) {
        part->lead = share->lead;
        part->is_far = !slotcomm_slot_data(handle);
        part->slot = handle;
    }
    pthread_mutex_unlock(&context->import_lock);
    access_must(access, code);
    return part->slot;
}

static const struct part *part_of(struct access access, int region) {
    const struct part *part = &access.context->parts[access.pe][region];
    int pe = access.context->team->members[access.pe];
    if (part->slot)
        return part;
    slotcomm_slot *near = pe == job.pe ? regions[region].slot : NULL;
    if (job_shares_node_with(pe))
        near = fill_part((struct access){access.call, &default_context, pe}, region, near);
    fill_part(access, region, near);
    return part;
}

struct target context_find(const char *call, context_state *context, int pe, const void *address,
                           size_t size) {
    job_require(call);
    if ((unsigned)pe >= context->size)
        fatal(call, "there is no PE %d; pass one from 0 to %u", pe, context->size - 1);
    int region = region_of(address);
    if (region < 0)
        fatal(call,
              "the address %p is %s; pass memory from shmem_malloc, or a global or static "
              "variable of the executable",
              address, region_is_constant(address, 1) ? "that of a constant" : "not symmetric");
    size_t offset = region_offset(region, address);
    if (size > regions[region].size - offset)
        fatal(call, "%zu bytes from %p pass the end of the %s; check the count", size, address,
              region == REGION_HEAP ? "symmetric heap" : "global variables");
    const struct part *part = part_of((struct access){call, context, pe}, region);
    return (struct target){part->slot, offset + part->lead, part->is_far};
}

ROUTINE(void *, shmem_ptr, const void *dest, int pe) {
    struct access access = {CALL, &default_context, pe};
    struct target target;
    if (!find_quickly(access, dest, 0, &target)) {
        if (!pshmem_addr_accessible(dest, pe) || !job_shares_node_with(pe))
            return NULL;
        if (region_of(dest) < 0)
            return (void *)dest; /* a constant */
        target = find(access, dest, 0);
    }
    return target.is_far ? NULL : (uint8_t *)slotcomm_slot_data(target.slot) + target.offset;
}

static int create(const char *call, shmem_team_t handle, long options, shmem_ctx_t *out) {
    const team_state *team = team_of(call, handle);
    *out = SHMEM_CTX_INVALID;
    if (!team || (options & ~(SHMEM_CTX_SERIALIZED | SHMEM_CTX_PRIVATE | SHMEM_CTX_NOSTORE)))
        return -1;
    bool is_near = true;
    for (int pe = 0; is_near && pe < team->size; pe++)
        is_near = job_shares_node_with(team->members[pe]);
    slotcomm_session *session = NULL;
    if (!is_near && slotcomm_connect(NULL, &session))
        return -1;
    context_state *context = *out = must_allocate(call, 1, sizeof *context);
    open_context(call, context, team, session, options);
    pthread_mutex_lock(&lock);
    DL_APPEND(contexts, context);
    pthread_mutex_unlock(&lock);
    return 0;
}

ROUTINE(int, shmem_ctx_create, long options, shmem_ctx_t *ctx) {
    return create(CALL, SHMEM_TEAM_WORLD, options, ctx);
}

ROUTINE(int, shmem_team_create_ctx, shmem_team_t team, long options, shmem_ctx_t *ctx) {
    return create(CALL, team, options, ctx);
}

static void destroy(const char *call, context_state *context) {
    context_quiet(call, context);
    pthread_mutex_lock(&lock);
    DL_DELETE(contexts, context);
    pthread_mutex_unlock(&lock);
    slotcomm_close(context->session);
    free(context->parts);
    free(context);
}

static context_state *first_context_of(const team_state *team) {
    pthread_mutex_lock(&lock);
    context_state *context = contexts;
    while (context && team && context->team != team)
        context = context->next;
    pthread_mutex_unlock(&lock);
    return context;
}

void contexts_destroy(const char *call, const team_state *team) {
    for (context_state *context; (context = first_context_of(team));)
        destroy(call, context);
}

ROUTINE(void, shmem_ctx_destroy, shmem_ctx_t ctx) {
    if (ctx == SHMEM_CTX_DEFAULT)
        fatal(CALL, "the default context cannot be destroyed; pass one that was created");
    if (ctx && job.session) /* shmem_finalize has destroyed them all */
        destroy(CALL, ctx);
}

ROUTINE(int, shmem_ctx_get_team, shmem_ctx_t ctx, shmem_team_t *team) {
    job_require(CALL);
    *team = ctx ? context_of(CALL, ctx)->team->handle : SHMEM_TEAM_INVALID;
    return ctx ? 0 : -1;
}

/* Without a session, all transfers were plain copies, which no later access may overtake. */
static __attribute__((noinline)) void settle_copies(const char *call) {
    job_require(call);
    atomic_thread_fence(memory_order_seq_cst);
}

ALWAYS_INLINE void quiet(const char *call, const context_state *context) {
    if (likely(context->session))
        must(call, slotcomm_flush(context->session));
    else
        settle_copies(call);
}

/* slotcomm_order covers only the calling thread's transfers. */
ALWAYS_INLINE void fence(const char *call, const context_state *context) {
    if (context->session && !context->is_shared)
        must(call, slotcomm_order(context->session));
    else
        quiet(call, context);
}

void context_quiet(const char *call, const context_state *context) {
    quiet(call, context);
}

void context_barrier(const char *call, slotcomm_group *group) {
    quiet(call, &default_context);
    must(call, slotcomm_barrier(group));
}

ROUTINE(void, shmem_quiet, void) {
    quiet(CALL, &default_context);
}

ROUTINE(void, shmem_ctx_quiet, shmem_ctx_t ctx) {
    if (ctx)
        quiet(CALL, context_of(CALL, ctx));
}

ROUTINE(void, shmem_fence, void) {
    fence(CALL, &default_context);
}

ROUTINE(void, shmem_ctx_fence, shmem_ctx_t ctx) {
    if (ctx)
        fence(CALL, context_of(CALL, ctx));
}
