/* Choosing a libfabric provider, and what differs between them. Private to this folder. */
#pragma once

#include "proto/address.h"
#include <rdma/fabric.h>

struct provider {
    const char *alias; /* what users call it */
    const char *name;
    uint32_t since;         /* the first version of libfabric in which it serves */
    bool automatic;         /* tried, in table order, when none is named */
    bool has_ip;            /* its endpoints are bound to an IP address */
    bool is_sockets;        /* it runs over TCP, so a bare socket beats its messages */
    bool keeps_connections; /* even of a peer whose address is removed; see connection.h */
    bool loses_notices;
};

/* Calls `open` on each candidate for `wanted`, which may be NULL, until one gives 0. */
int provider_choose(const char *wanted, const struct address *address,
                    int (*open)(const struct provider *, struct fi_info *));

int fail_fabric(const char *action, long status);
