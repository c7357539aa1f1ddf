/* Choosing a libfabric provider, and what differs between them. Private to this folder. */
#pragma once

#include "proto/address.h"
#include <rdma/fabric.h>

/* Where a provider runs over TCP, a bare socket beats its messages. See connection.h too. */
enum sockets_kind { SOCKETS_NONE, SOCKETS_NATIVE, SOCKETS_RXM };

struct provider {
    const char *alias; /* what users call it */
    const char *name;
    uint32_t since; /* the first version of libfabric in which it serves */
    enum sockets_kind sockets;
    bool automatic; /* tried, in table order, when none is named */
    bool has_ip;    /* its endpoints are bound to an IP address */
    bool uses_rdma_cm;
    bool loses_notices;
};

/* Calls `open` on each candidate for `wanted`, which may be NULL, until one gives 0. */
int provider_choose(const char *wanted, const struct address *address,
                    int (*open)(const struct provider *, struct fi_info *));

int fail_fabric(const char *action, long status);
