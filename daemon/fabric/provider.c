#include "daemon/fabric/provider.h"

#include "daemon/fabric/fabric.h"
#include "daemon/log.h"
#include "proto/error.h"
#include <rdma/fi_errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_OF(number) #number
#define EXPANDED_TEXT_OF(number) TEXT_OF(number)

/* The fastest first. */
static const struct provider PROVIDERS[] = {
    /* With one receive queue (see below), verbs takes a write's notice for a message, and delivers
     * whatever that buffer last held. */
    {"verbs", "verbs;ofi_rxm", .automatic = true, .has_ip = true, .uses_rdma_cm = true,
     .loses_notices = true},
    /* In 1.17 this name leads to rxm, and in 1.18.0 the provider cannot sleep. */
    {"tcp", "tcp", .since = FI_VERSION(2, 0), .automatic = true, .has_ip = true,
     .sockets = SOCKETS_NATIVE},
    /* rxm crashes at the target if a connection ends in the middle of a write with a notice. */
    {"tcp", "tcp;ofi_rxm", .automatic = true, .has_ip = true, .sockets = SOCKETS_RXM,
     .loses_notices = true},
    {"efa", "efa", .has_ip = false},
    {"cxi", "cxi", .has_ip = false},
};

static const struct setting {
    const char *name, *value;
    bool forced;
} SETTINGS[] = {
    /* The cache registers with all rights and keeps closed regions open. */
    {"FI_MR_CACHE_MAX_COUNT", "0", true},
    {"FI_MR_CACHE_MONITOR", "disabled", true},
    /* Otherwise operations towards a silent peer never end. */
    {"FI_AV_REMOVE_CLEANUP", "1", true},
    /* With io_uring, connections are made where connection.c cannot see them. */
    {"FI_TCP_IO_URING", "0", true},
    /* An XRC call has no room for a pass. */
    {"FI_VERBS_PREFER_XRC", "0", true},
    /* The eager limit, which must agree on all nodes. The default pools take 90 MB. */
    {"FI_OFI_RXM_BUFFER_SIZE", EXPANDED_TEXT_OF(FABRIC_MESSAGE_SIZE), true},
    {"FI_OFI_RXM_MSG_RX_SIZE", "512", false},
    /* One receive queue for all peers. With one each, rxm crashes when it closes a connection on
     * verbs that has unread messages, because it posts their buffers to the closed queue. */
    {"FI_OFI_RXM_USE_SRX", "1", false},
    /* rxm sizes its queue by this, and the default is more than Soft-RoCE allows. */
    {"FI_UNIVERSE_SIZE", "64", false},
    /* Microseconds. The default makes the first transfer to a peer take 30 ms. */
    {"FI_OFI_RXM_CM_PROGRESS_INTERVAL", "1000", false},
};

int fail_fabric(const char *action, long status) {
    return fail(SLOTCOMM_ESYSTEM, "libfabric cannot %s: %s", action, fi_strerror((int)-status));
}

static int try_provider(const struct provider *provider, const struct address *address,
                        int (*open)(const struct provider *, struct fi_info *)) {
    struct fi_info *hints = must(fi_allocinfo()), *found = NULL;
    hints->caps = FI_MSG | FI_RMA;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    /* Where registering pins pages it is slow, and done on another thread. */
    hints->domain_attr->threading = provider->sockets ? FI_THREAD_DOMAIN : FI_THREAD_SAFE;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->fabric_attr->prov_name = must(strdup(provider->name));
    struct address_text host = address_host(address);
    char port[sizeof "65535"];
    (void)snprintf(port, sizeof port, "%u", address_port(address));
    int status = fi_getinfo(FI_VERSION(1, 17), provider->has_ip ? host.text : NULL,
                            provider->has_ip && address_port(address) ? port : NULL,
                            provider->has_ip ? FI_SOURCE : 0, hints, &found);
    fi_freeinfo(hints);
    if (status)
        return fail(SLOTCOMM_EINVAL,
                    "libfabric has no provider \"%s\" with reliable RMA on %s; `fi_info -l` lists "
                    "the providers, and tcp works everywhere",
                    provider->alias, host.text);
    int code = open(provider, found);
    fi_freeinfo(found);
    return code;
}

static bool is_candidate(const struct provider *provider, const char *wanted) {
    if (fi_version() < provider->since)
        return false;
    return wanted ? strcmp(wanted, provider->alias) == 0 || strcmp(wanted, provider->name) == 0
                  : provider->automatic;
}

int provider_choose(const char *wanted, const struct address *address,
                    int (*open)(const struct provider *, struct fi_info *)) {
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++)
        setenv(SETTINGS[i].name, SETTINGS[i].value, SETTINGS[i].forced);
    int code = 0;
    for (size_t i = 0; i < COUNT_OF(PROVIDERS); i++) {
        if (!is_candidate(&PROVIDERS[i], wanted))
            continue;
        if (code && code != SLOTCOMM_EINVAL) /* the one before is there, but does not work */
            log_warning("trying the provider %s, because %s", PROVIDERS[i].name, error_sentence());
        code = try_provider(&PROVIDERS[i], address, open);
        if (!code)
            return 0;
    }
    return code ?: try_provider(&(struct provider){wanted, wanted, .has_ip = true}, address, open);
}
