/* What is counted against quotas, for each user and for the node. */
#pragma once

enum resource {
    RESOURCE_BYTES,
    RESOURCE_SLOTS,
    RESOURCE_SESSIONS,
    RESOURCE_REFERENCES, /* tokens, handles and memberships */
    RESOURCE_MAPPINGS,   /* that large and adopted slots take in the daemon */
    RESOURCE_COUNT,
};

enum scope { SCOPE_USER, SCOPE_NODE, SCOPE_COUNT };
