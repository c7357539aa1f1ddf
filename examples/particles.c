/* Particles on a ring of patches, in a job that survives the death of a rank.
 *
 *     slotcomm run -n 4 --keep-going particles [VICTIM]
 *
 * In every step, particles that have left their patch go to their new one by sparse exchange. Now
 * and then all patches migrate, and the rank after each one's new owner keeps a copy. When a rank
 * dies, the others shrink the group and go on from those copies. Rank VICTIM kills itself half way;
 * the checksum at the end is the same either way, and for any number of ranks. */
#include "must.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { PATCHES = 64, PARTICLES = 16384, STEPS = 200, STEPS_BETWEEN_MIGRATIONS = 16 };

/* Whole numbers, so that the result does not depend on the order of arrival. */
struct particle {
    uint32_t position, velocity;
};

struct patch {
    bool present;
    size_t count;
    struct particle *particles;
};

struct world {
    int step;
    struct patch patches[PATCHES];
};

static slotcomm_group *group;
static slotcomm_sparse *cache;
static struct world now;
/* A rank can be one migration ahead of another when the group fails, so two are kept. */
static struct world saved[2];
static int64_t migrations;

static size_t patch_of(struct particle particle) {
    return particle.position / (UINT32_MAX / PATCHES + 1);
}

/* An id below PATCHES is a patch, and PATCHES more is its copy. */
static int rank_of(uint64_t id, void *turn) {
    return (int)((id % PATCHES + id / PATCHES + *(int64_t *)turn) % slotcomm_size(group));
}

static void add(struct patch *patch, const void *particles, size_t bytes) {
    size_t size = patch->count * sizeof *patch->particles;
    patch->particles = realloc(patch->particles, size + bytes + 1);
    if (!patch->particles)
        err(EXIT_FAILURE, "cannot allocate particles");
    memcpy((char *)patch->particles + size, particles, bytes);
    patch->count += bytes / sizeof *patch->particles;
    patch->present = true;
}

static void clear(struct world *world) {
    for (size_t i = 0; i < PATCHES; i++)
        free(world->patches[i].particles);
    *world = (struct world){0};
}

static slotcomm_parcel parcel_of(const struct patch *patch, uint64_t to) {
    return (slotcomm_parcel){
        .to = to, .data = patch->particles, .size = patch->count * sizeof *patch->particles};
}

/* Sends every patch in `from` to its next owner and to the keeper of its copy. */
static int migrate(const struct world *from) {
    slotcomm_parcel parcels[2 * PATCHES];
    const slotcomm_parcel *received;
    size_t count = 0;
    int64_t turn = migrations + 1;
    for (uint64_t id = 0; id < 2 * PATCHES; id++)
        if (from->patches[id % PATCHES].present)
            parcels[count++] = parcel_of(&from->patches[id % PATCHES], id);
    int code = slotcomm_sparse_exchange(cache, parcels, count, rank_of, &turn, &received, &count);
    if (code)
        return code;
    struct world owned = {.step = from->step}, kept = owned;
    for (size_t i = 0; i < count; i++) { /* after a death, a patch can come from two ranks */
        size_t id = received[i].to;
        if (id < PATCHES && !owned.patches[id].present)
            add(&owned.patches[id], received[i].data, received[i].size);
        if (!kept.patches[id % PATCHES].present)
            add(&kept.patches[id % PATCHES], received[i].data, received[i].size);
    }
    clear(&now);
    clear(&saved[turn % 2]);
    now = owned;
    saved[turn % 2] = kept;
    migrations = turn;
    return 0;
}

static int advance(void) {
    struct world leaving = {0};
    for (struct patch *patch = now.patches; patch < now.patches + PATCHES; patch++) {
        size_t staying = 0;
        for (size_t i = 0; i < patch->count; i++) {
            struct particle particle = patch->particles[i];
            particle.velocity += (uint32_t)((int32_t)patch->count - PARTICLES / PATCHES) * 1024;
            particle.position += particle.velocity;
            if (&now.patches[patch_of(particle)] == patch)
                patch->particles[staying++] = particle;
            else
                add(&leaving.patches[patch_of(particle)], &particle, sizeof particle);
        }
        patch->count = staying;
    }
    slotcomm_parcel parcels[PATCHES];
    const slotcomm_parcel *received;
    size_t count = 0;
    for (uint64_t id = 0; id < PATCHES; id++)
        if (leaving.patches[id].present)
            parcels[count++] = parcel_of(&leaving.patches[id], id);
    int code =
        slotcomm_sparse_exchange(cache, parcels, count, rank_of, &migrations, &received, &count);
    for (size_t i = 0; !code && i < count; i++)
        add(&now.patches[received[i].to], received[i].data, received[i].size);
    clear(&leaving);
    now.step++;
    return code;
}

static int report(void) {
    uint64_t totals[2] = {0};
    for (const struct patch *patch = now.patches; patch < now.patches + PATCHES; patch++)
        for (size_t i = 0; i < patch->count; i++, totals[0]++)
            totals[1] +=
                (uint64_t)patch->particles[i].position * (patch->particles[i].velocity | 1);
    int code =
        slotcomm_allreduce(group, SLOTCOMM_IN_PLACE, totals, 2, SLOTCOMM_UINT64, SLOTCOMM_SUM);
    if (!code && totals[0] != PARTICLES)
        errx(EXIT_FAILURE, "a patch was lost together with its copy");
    if (!code && slotcomm_rank(group) == 0)
        printf("%d particles, %d steps, checksum %016" PRIx64 "\n", PARTICLES, STEPS, totals[1]);
    return code;
}

static int simulate(const struct world *start, bool is_victim) {
    int code = migrate(start);
    while (!code && now.step < STEPS) {
        if (is_victim && now.step == STEPS / 2)
            raise(SIGKILL);
        code = advance();
        if (!code && now.step % STEPS_BETWEEN_MIGRATIONS == 0)
            code = migrate(&now);
    }
    return code ? code : report();
}

/* Goes back to the latest migration that all survivors have seen. */
static int regroup(void) {
    slotcomm_group *survivors;
    if (slotcomm_rank(group) == 0)
        warnx("%s", slotcomm_last_error());
    must(slotcomm_shrink(group, &survivors));
    slotcomm_sparse_free(cache);
    must(slotcomm_leave(group));
    group = survivors;
    must(slotcomm_sparse_create(group, NULL, &cache));
    return slotcomm_allreduce(group, SLOTCOMM_IN_PLACE, &migrations, 1, SLOTCOMM_INT64,
                              SLOTCOMM_MIN);
}

int main(int argc, char **argv) {
    char *end = NULL;
    long victim = argc == 2 ? strtol(argv[1], &end, 10) : -1;
    if (argc > 2 || (end && (*end || end == argv[1])))
        errx(2, "Usage: particles [VICTIM], where VICTIM is a rank");
    slotcomm_session *session;
    must(slotcomm_connect(NULL, &session));
    must(slotcomm_join(session, NULL, &group));
    must(slotcomm_sparse_create(group, NULL, &cache));
    bool is_victim = slotcomm_rank(group) == victim;

    for (uint32_t i = 0; i < PARTICLES; i++) { /* every rank can make the first state */
        struct particle particle = {i * i * 2654435761U, (i * 40503U) % (1 << 24) - (1 << 23)};
        add(&saved[0].patches[patch_of(particle)], &particle, sizeof particle);
    }
    int code = simulate(&saved[0], is_victim);
    while (code == SLOTCOMM_EDEAD || code == SLOTCOMM_ENODE || code == SLOTCOMM_ELEFT)
        if (!(code = regroup()))
            code = simulate(&saved[migrations % 2], false);
    must(code);
    slotcomm_sparse_free(cache);
    slotcomm_close(session);
    return EXIT_SUCCESS;
}
