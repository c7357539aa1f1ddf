/* Who a joiner is and where it meets the others, from its options or its environment. */
#pragma once

#include "client/core/session.h"

struct invitation {
    char name[MAX_NAME + 1];
    int rank, size;
    struct address rendezvous; /* unset for this node's daemon */
    uint64_t deadline;
};

int invitation_read(slotcomm_session *session, const slotcomm_join_options *options,
                    struct invitation *out);
