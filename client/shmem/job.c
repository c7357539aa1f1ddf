/* Starting and finishing, and the queries about the job. */
#include "client/shmem/job.h"

#include "client/shmem/active_set.h"
#include "client/shmem/context.h"
#include "client/shmem/environment.h"
#include "client/shmem/heap.h"
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct job job = {.pe = -1, .size = -1};
static pid_t process;

void job_require(const char *call) {
    if (!job.session)
        fatal(call, process ? "the library has been finalized; call shmem_finalize last"
                            : "the library is not initialised; call shmem_init first");
}

bool job_shares_node_with(int pe) {
    slotcomm_location mine, theirs;
    return !slotcomm_locate(job.world, job.pe, &mine) && !slotcomm_locate(job.world, pe, &theirs) &&
           mine.node == theirs.node;
}

/* A forked child is no PE, and a job that is ending waits for nobody. */
static void finish(const char *call) {
    if (!job.session || process != getpid() || ending_has_begun())
        return;
    contexts_destroy(call, NULL);
    context_barrier(call, job.world);
    ending_unwatch(call);
    active_sets_free();
    teams_free();
    heap_free();
    context_close_default();
    regions_free();
    slotcomm_close(job.session);
    job.session = NULL;
    job.world = NULL;
}

/* A PE that fails must not wait for the others, who take its exit for a death. */
static void finish_at_exit(int status, UNUSED void *nothing) {
    if (status == 0)
        finish("exit");
}

/* Before main, so that it runs after the program's own exit handlers, which may still communicate.
 */
__attribute__((constructor)) static void arrange_finish(void) {
    on_exit(finish_at_exit, NULL);
}

static void start(const char *call, int thread_level) {
    if (job.session)
        return;
    if (process)
        job_require(call);
    process = getpid();
    job.thread_level = thread_level;
    must(call, slotcomm_connect(NULL, &job.session));
    must(call, slotcomm_join(job.session, NULL, &job.world));
    job.pe = slotcomm_rank(job.world);
    job.size = slotcomm_size(job.world);
    regions_create(call, environment_heap_size(call));
    heap_create(call);
    teams_create(call);
    context_open_default(call);
    ending_watch(call);
    environment_report();
}

ROUTINE(void, shmem_init, void) {
    start(CALL, SHMEM_THREAD_SINGLE);
}

ROUTINE(void, start_pes, UNUSED int npes) {
    start(CALL, SHMEM_THREAD_SINGLE);
}

ROUTINE(int, shmem_init_thread, int requested, int *provided) {
    if (requested < SHMEM_THREAD_SINGLE || requested > SHMEM_THREAD_MULTIPLE)
        fatal(CALL, "%d is no thread level; pass a SHMEM_THREAD_ constant", requested);
    start(CALL, requested);
    if (provided)
        *provided = job.thread_level;
    return 0;
}

ROUTINE(void, shmem_finalize, void) {
    finish(CALL);
}

ROUTINE(void, shmem_query_thread, int *provided) {
    *provided = job.thread_level;
}

ROUTINE(int, shmem_my_pe, void) {
    return job.pe;
}

ROUTINE(int, shmem_n_pes, void) {
    return job.size;
}

ROUTINE(int, _my_pe, void) {
    return job.pe;
}

ROUTINE(int, _num_pes, void) {
    return job.size;
}

ROUTINE(int, shmem_pe_accessible, int pe) {
    return job.session && pe >= 0 && pe < job.size;
}

ROUTINE(int, shmem_addr_accessible, const void *addr, int pe) {
    return pshmem_pe_accessible(pe) && (region_of(addr) >= 0 || region_is_constant(addr, 1));
}

ROUTINE(void, shmem_info_get_version, int *major, int *minor) {
    *major = SHMEM_MAJOR_VERSION;
    *minor = SHMEM_MINOR_VERSION;
}

ROUTINE(void, shmem_info_get_name, char *name) {
    memcpy(name, SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING);
}

/* Only a profiler gives this one a meaning. */
ROUTINE(void, shmem_pcontrol, UNUSED int level, ...) {}

/* Caches are coherent. */
ROUTINE(void, shmem_set_cache_inv, void) {}
ROUTINE(void, shmem_clear_cache_inv, void) {}
ROUTINE(void, shmem_udcflush, void) {}
ROUTINE(void, shmem_set_cache_line_inv, UNUSED void *dest) {}
ROUTINE(void, shmem_clear_cache_line_inv, UNUSED void *dest) {}
ROUTINE(void, shmem_udcflush_line, UNUSED void *dest) {}
