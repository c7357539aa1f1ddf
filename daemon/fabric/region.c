/* Registered memory, in whatever mode the provider asks for. */
#include "daemon/fabric/endpoint.h"

#include "daemon/log.h"
#include "proto/error.h"
#include <sodium.h>
#include <stdlib.h>
#include <sys/resource.h>

struct region {
    struct fid_mr *mr;
    void *memory;
};

static bool has_mode(int mode) {
    return endpoint.info->domain_attr->mr_mode & mode;
}

bool region_pins(void) {
    return has_mode(FI_MR_ALLOCATED);
}

int fail_for_memory_lock(int otherwise) {
    struct rlimit limit;
    if (!region_pins() || getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur == RLIM_INFINITY)
        return otherwise;
    return fail(SLOTCOMM_ELIMIT,
                "%s; the daemon's memory-lock limit is %llu bytes, so raise it with `ulimit -l "
                "unlimited` or LimitMEMLOCK=infinity",
                error_sentence(), (unsigned long long)limit.rlim_cur);
}

static int open_with(uint64_t access, void *memory, size_t size, struct region **out) {
    struct region *region = NEW(struct region);
    region->memory = memory;
    int status;
    do { /* Where the daemon picks the key, it is all that keeps strangers out. */
        uint64_t key = 0;
        randombytes_buf(&key, MIN(sizeof key, endpoint.info->domain_attr->mr_key_size));
        status = fi_mr_reg(endpoint.domain, memory, size, access, 0, key, 0, &region->mr, NULL);
    } while (status == -FI_ENOKEY);
    if (status)
        region->mr = NULL;
    else if (has_mode(FI_MR_ENDPOINT))
        status = fi_mr_bind(region->mr, &endpoint.ep->fid, 0) ?: fi_mr_enable(region->mr);
    if (status) {
        region_close(region);
        return fail_for_memory_lock(fail(SLOTCOMM_ESYSTEM,
                                         "libfabric cannot register %zu bytes: %s", size,
                                         fi_strerror(-status)));
    }
    *out = region;
    return 0;
}

int region_open(void *memory, size_t size, struct region **out) {
    return open_with(FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE, memory, size, out);
}

int region_open_private(void *memory, size_t size, struct region **out) {
    return open_with(FI_SEND | FI_RECV, memory, size, out);
}

struct remote_region region_remote(const struct region *region) {
    return (struct remote_region){fi_mr_key(region->mr),
                                  has_mode(FI_MR_VIRT_ADDR) ? (uintptr_t)region->memory : 0};
}

void *region_descriptor(const struct region *region) {
    return fi_mr_desc(region->mr);
}

void region_close(struct region *region) {
    if (region && region->mr)
        fi_close(&region->mr->fid);
    free(region);
}
