/* What the daemon finds when it examines itself, for `slotcomm doctor`. */
#include "daemon/keeper.h"
#include "daemon/memory/slot.h"
#include "daemon/peer/key.h"
#include "daemon/peer/probe.h"
#include "daemon/session/page.h"
#include "daemon/setting.h"
#include <glob.h>
#include <inttypes.h>
#include <sys/resource.h>

static const slotcomm_column CHECK_COLUMNS[] = {
    COLUMN("check", TEXT),
    COLUMN("result", TEXT),
    COLUMN("finding", TEXT),
};

/* A finding other than "ok" ends with its fix, as every error's sentence does. */
#define report(page, check, result, ...)                                                           \
    (error_set(__VA_ARGS__), page_text(page, check), page_text(page, result),                      \
     page_text(page, error_sentence()))

static void check_network(struct page *page) {
    if (!config.listen)
        report(page, "network", "ok", "this node only, since listen is not set");
    else if (address_is_loopback(&store->address))
        report(page, "network", "warning",
               "no other host can reach %s; set listen to an interface or a subnet",
               address_format(&store->address).text);
    else
        report(page, "network", "ok", "listening on %s", address_format(&store->address).text);
}

static bool has_rdma_device(void) {
    glob_t found;
    bool any = glob("/sys/class/infiniband/*", GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return any;
}

static void check_provider(struct page *page) {
    if (fabric_is_sockets() && !config.provider && has_rdma_device())
        report(page, "provider", "warning",
               "%s, though there is an RDMA device; set listen to its interface and install "
               "ibverbs-providers, or set provider = tcp",
               fabric_provider());
    else
        report(page, "provider", "ok", "%s", fabric_provider());
}

static void check_keys(struct page *page) {
    if (keys_verify(config.key_files))
        report(page, "key", "failed", "%s", error_sentence());
    else if (config.key_files[1])
        report(page, "key", "warning",
               "two keys are accepted; remove second-key-file once all nodes have the new one");
    else
        report(page, "key", "ok", "%s", config.key_files[0]);
}

/* A firewall that lets the link through can still stop bulk data. */
static void check_fabric(struct page *page) {
    for (const struct peer *peer = NULL; (peer = peer_next(peer));) {
        if (peer->state != PEER_UP)
            continue;
        struct address_text name = address_format(&peer->address);
        if (peer_probe_fabric(peer))
            report(page, "fabric", "ok", "connected to %s", name.text);
        else
            report(page, "fabric", "failed",
                   "not connected to %s; open the fabric port that `slotcomm peers` shows",
                   name.text);
    }
}

static uint64_t process_limit(int resource) {
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

static void check_open_files(struct page *page) {
    enum { PER_SESSION = 4 }; /* its socket, its process, its page and a segment */
    const uint64_t *limits = config.limits[SCOPE_NODE];
    uint64_t have = process_limit(RLIMIT_NOFILE), need = PER_SESSION * limits[RESOURCE_SESSIONS];
    if (have < need)
        report(page, "open files", "warning",
               "%" PRIu64 " are allowed and max-node-sessions needs %" PRIu64
               "; raise LimitNOFILE= or ulimit -Hn",
               have, need);
    else
        report(page, "open files", "ok", "%" PRIu64 " are allowed", have);
}

static void check_restart(struct page *page) {
    size_t count = keeper_count(), capacity = keeper_capacity();
    if (!capacity)
        report(page, "restart", "ok", "ends all slots, since this daemon is not systemd's service");
    else if (count >= capacity - capacity / 10)
        report(page, "restart", "warning",
               "systemd keeps %zu of at most %zu descriptors, and a restart ends what it cannot "
               "keep; use fewer sessions and large slots",
               count, capacity);
    else
        report(page, "restart", "ok", "keeps everything, in %zu of at most %zu descriptors", count,
               capacity);
}

static void check_locked_memory(struct page *page) {
    uint64_t have = process_limit(RLIMIT_MEMLOCK);
    if (have < config.limits[SCOPE_NODE][RESOURCE_BYTES])
        report(page, "locked memory", "warning",
               "the provider pins slots, and only %" PRIu64
               " bytes may be locked; set LimitMEMLOCK=infinity or ulimit -l unlimited",
               have);
    else
        report(page, "locked memory", "ok", "all slots can be pinned");
}

static size_t report_full_quotas(struct page *page, enum scope scope,
                                 const struct account *account) {
    size_t full = 0;
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        uint64_t use = account->use[resource], limit = config.limits[scope][resource];
        if (use < limit - limit / 10)
            continue;
        full++;
        report(page, "quotas", "warning",
               "%" PRIu64 " of %" PRIu64 " %s are in use; see `slotcomm quotas`, or raise %s", use,
               limit, resource_name(resource), setting_of_limit(scope, resource)->name);
    }
    return full;
}

static void check_quotas(struct page *page) {
    size_t full = report_full_quotas(page, SCOPE_NODE, node_account());
    for (const struct account *account = NULL; (account = account_next(account));)
        if (user_may_see(page->viewer, account->uid))
            full += report_full_quotas(page, SCOPE_USER, account);
    if (!full)
        report(page, "quotas", "ok", "none is 90%% used");
}

static void check_rows(struct page *page) {
    check_network(page);
    if (config.listen) {
        check_provider(page);
        check_keys(page);
        check_fabric(page);
    }
    if (config.listen && region_pins())
        check_locked_memory(page);
    check_open_files(page);
    check_restart(page);
    check_quotas(page);
}

const struct topic CHECKS_TOPIC = {"checks", CHECK_COLUMNS, COUNT_OF(CHECK_COLUMNS), check_rows};
