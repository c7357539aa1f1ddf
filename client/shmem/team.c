#include "client/shmem/team.h"

#include "client/shmem/context.h"
#include "client/shmem/job.h"
#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static team_state *teams, *world, *shared;

/* PEs of a parent team. */
struct triplet {
    int start, stride, size;
};

static team_state *create(const char *call, slotcomm_group *group) {
    int size = slotcomm_size(group);
    team_state *team = must_allocate(call, 1, sizeof *team + size * sizeof *team->members);
    *team = (team_state){.handle = team, .group = group, .pe = slotcomm_rank(group), .size = size};
    pthread_mutex_lock(&lock);
    DL_APPEND(teams, team);
    pthread_mutex_unlock(&lock);
    return team;
}

static void forget(team_state *team) {
    pthread_mutex_lock(&lock);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a lone element has no next
    DL_DELETE(teams, team);
    pthread_mutex_unlock(&lock);
    free(team);
}

void teams_create(const char *call) {
    slotcomm_group *node;
    must(call, slotcomm_split_by_node(job.world, &node));
    world = create(call, job.world);
    world->handle = SHMEM_TEAM_WORLD;
    shared = create(call, node);
    shared->handle = SHMEM_TEAM_SHARED;
    for (int pe = 0, neighbours = 0; pe < job.size; pe++) {
        world->members[pe] = pe;
        if (job_shares_node_with(pe))
            shared->members[neighbours++] = pe;
    }
}

void teams_free(void) {
    while (teams)
        forget(teams);
    world = shared = NULL;
}

team_state *team_of(const char *call, shmem_team_t handle) {
    job_require(call);
    return handle == SHMEM_TEAM_WORLD ? world : handle == SHMEM_TEAM_SHARED ? shared : handle;
}

ROUTINE(int, shmem_team_my_pe, shmem_team_t team) {
    return team ? team_of(CALL, team)->pe : -1;
}

ROUTINE(int, shmem_team_n_pes, shmem_team_t team) {
    return team ? team_of(CALL, team)->size : -1;
}

ROUTINE(int, shmem_team_get_config, shmem_team_t team, long config_mask,
        shmem_team_config_t *config) {
    if (!team || (config_mask & ~SHMEM_TEAM_NUM_CONTEXTS) || (config_mask && !config))
        return -1;
    if (config_mask)
        *config = team_of(CALL, team)->config;
    return 0;
}

ROUTINE(int, shmem_team_translate_pe, shmem_team_t src_team, int src_pe, shmem_team_t dest_team) {
    const team_state *from = team_of(CALL, src_team), *to = team_of(CALL, dest_team);
    if (!from || !to || src_pe < 0 || src_pe >= from->size)
        return -1;
    if (to == world)
        return from->members[src_pe];
    for (int pe = 0; pe < to->size; pe++)
        if (to->members[pe] == from->members[src_pe])
            return pe;
    return -1;
}

ROUTINE(void *, shmem_team_ptr, shmem_team_t team, const void *dest, int pe) {
    return pshmem_ptr(dest, pshmem_team_translate_pe(team, pe, SHMEM_TEAM_WORLD));
}

static void destroy(const char *call, team_state *team) {
    if (!team)
        return;
    contexts_destroy(call, team);
    must(call, slotcomm_leave(team->group));
    forget(team);
}

ROUTINE(void, shmem_team_destroy, shmem_team_t team) {
    if (team == SHMEM_TEAM_WORLD || team == SHMEM_TEAM_SHARED)
        fatal(CALL, "a predefined team cannot be destroyed; pass one that a split made");
    destroy(CALL, team_of(CALL, team));
}

/* Gives -1 if the PE is not among them. */
static int index_in(struct triplet pes, int pe) {
    int stride = pes.stride ?: 1, index = (pe - pes.start) / stride;
    return (pe - pes.start) % stride == 0 && index >= 0 && index < pes.size ? index : -1;
}

/* Collective. Gives whether this PE got what it should: its team, or none if it is not in `pes`. */
static bool split(const char *call, const team_state *parent, struct triplet pes,
                  const shmem_team_config_t *config, long mask, shmem_team_t *out) {
    slotcomm_group *group;
    int index = index_in(pes, parent->pe);
    int code = slotcomm_split(parent->group, index < 0 ? -1 : pes.start, index, &group);
    if (code == SLOTCOMM_ELIMIT || code == SLOTCOMM_ENOMEM)
        return false;
    must(call, code);
    if (index < 0)
        return true;
    team_state *team = *out = create(call, group);
    if (team->size != pes.size)
        fatal(call, "the PEs disagree on the new team; pass the same arguments on all");
    for (int pe = 0; pe < pes.size; pe++)
        team->members[pe] = parent->members[pes.start + pe * pes.stride];
    if (mask && config)
        team->config = *config;
    return !mask || (mask == SHMEM_TEAM_NUM_CONTEXTS && config && config->num_contexts >= 0);
}

/* Collective. If any PE failed, none keeps its teams. */
static int conclude(const char *call, const team_state *parent, bool succeeded,
                    shmem_team_t *outs[], size_t count) {
    uint8_t everywhere = succeeded;
    must(call, slotcomm_allreduce(parent->group, SLOTCOMM_IN_PLACE, &everywhere, 1, SLOTCOMM_UINT8,
                                  SLOTCOMM_MIN));
    for (size_t i = 0; !everywhere && i < count; i++) {
        destroy(call, *outs[i]);
        *outs[i] = SHMEM_TEAM_INVALID;
    }
    return everywhere ? 0 : -1;
}

ROUTINE(int, shmem_team_split_strided, shmem_team_t parent_team, int start, int stride, int size,
        const shmem_team_config_t *config, long config_mask, shmem_team_t *new_team) {
    const team_state *parent = team_of(CALL, parent_team);
    long last = start + (long)stride * (size - 1L);
    *new_team = SHMEM_TEAM_INVALID;
    if (!parent || size < 1 || (!stride && size > 1) || MIN(start, last) < 0 ||
        MAX(start, last) >= parent->size)
        return -1;
    struct triplet pes = {start, stride, size};
    return conclude(CALL, parent, split(CALL, parent, pes, config, config_mask, new_team),
                    &new_team, 1);
}

ROUTINE(int, shmem_team_split_2d, shmem_team_t parent_team, int xrange,
        const shmem_team_config_t *xaxis_config, long xaxis_mask, shmem_team_t *xaxis_team,
        const shmem_team_config_t *yaxis_config, long yaxis_mask, shmem_team_t *yaxis_team) {
    const team_state *parent = team_of(CALL, parent_team);
    *xaxis_team = *yaxis_team = SHMEM_TEAM_INVALID;
    if (!parent || xrange < 1)
        return -1;
    int width = MIN(xrange, parent->size), x = parent->pe % width, first = parent->pe - x;
    struct triplet row = {first, 1, MIN(width, parent->size - first)},
                   column = {x, width, howmany(parent->size - x, width)};
    bool has_row = split(CALL, parent, row, xaxis_config, xaxis_mask, xaxis_team);
    bool has_column = split(CALL, parent, column, yaxis_config, yaxis_mask, yaxis_team);
    return conclude(CALL, parent, has_row && has_column, (shmem_team_t *[]){xaxis_team, yaxis_team},
                    2);
}
