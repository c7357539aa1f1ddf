/* What has become of a handle, a transfer or a rank, and who is to blame. */
#pragma once

#include "proto/address.h"

enum fate {
    FATE_NONE, /* untouched memory, which is also what a forked child sees */
    FATE_LIVE,
    FATE_RELEASED, /* by its owner; of a rank, that it left */
    FATE_REVOKED,
    FATE_DIED,
    FATE_NODE_LOST,
    FATE_UNREGISTERED, /* the fabric refused the local memory */
    FATE_UNKNOWN,      /* it was under way when a daemon crashed */
    FATE_COUNT,
};

/* A session anywhere in the cluster. Its id is never reused. */
struct identity {
    uint64_t session;
    uint32_t pid;
    struct address node;
    uint8_t padding[2];
};
_Static_assert(sizeof(struct identity) == 32, "shared between processes");
