#include "client/shmem/active_set.h"

#include "client/shmem/ending.h"
#include "client/shmem/job.h"
#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

enum { LARGEST_LOG_STRIDE = 30 };

struct active_set {
    struct active_set *next;
    uint64_t key;
    slotcomm_group *group;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct active_set *sets;

/* The first PE hands out the group's id only when all have come, since a join has a time limit and
 * a collective has none. */
static slotcomm_group *form(const char *call, uint64_t key, int start, int stride, int size) {
    slotcomm_group_id id;
    slotcomm_group *group;
    if (job.pe == start) {
        must(call, slotcomm_make_group_id(job.session, &id));
        for (int i = 1; i < size; i++)
            must(call, slotcomm_receive(job.world, start + i * stride, key, NULL, 0, NULL));
        for (int i = 1; i < size; i++)
            must(call, slotcomm_send(job.world, start + i * stride, key, &id, sizeof id));
    } else {
        must(call,
             slotcomm_send_receive(job.world, key, start, NULL, 0, start, &id, sizeof id, NULL));
    }
    must(call, slotcomm_join_by_id(job.session, &id, (job.pe - start) / stride, size, &group));
    return group;
}

static void check(const char *call, int start, int log_stride, int size) {
    job_require(call);
    if (start < 0 || size < 1 || log_stride < 0 || log_stride > LARGEST_LOG_STRIDE ||
        start + ((size - 1L) << log_stride) >= job.size)
        fatal(call,
              "PE_start %d, logPE_stride %d and PE_size %d name no set of the %d PEs; check them",
              start, log_stride, size, job.size);
    if (job.pe < start || (job.pe - start) % (1 << log_stride) ||
        (job.pe - start) >> log_stride >= size)
        fatal(call,
              "it is not in the active set of PE_start %d, logPE_stride %d and PE_size %d; "
              "only members may make the call",
              start, log_stride, size);
}

slotcomm_group *active_set_group(const char *call, int start, int log_stride, int size) {
    log_stride = size == 1 ? 0 : log_stride;
    check(call, start, log_stride, size);
    if (size == job.size)
        return job.world;
    struct active_set *set;
    uint64_t key = (uint64_t)start << 36 | (uint64_t)size << 8 | (uint64_t)log_stride;
    pthread_mutex_lock(&lock);
    LL_SEARCH_SCALAR(sets, set, key, key);
    pthread_mutex_unlock(&lock);
    if (set)
        return set->group;
    slotcomm_group *group = form(call, key, start, 1 << log_stride, size);
    set = must_allocate(call, 1, sizeof *set);
    *set = (struct active_set){.key = key, .group = group};
    pthread_mutex_lock(&lock);
    LL_PREPEND(sets, set);
    pthread_mutex_unlock(&lock);
    return group;
}

void active_sets_free(void) {
    for (struct active_set *next; sets; sets = next) {
        next = sets->next;
        free(sets);
    }
}
