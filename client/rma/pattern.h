/* A user's pattern, and the nodes that know its indices. */
#pragma once

#include "client/core/belonging.h"
#include "client/core/route.h"

struct slotcomm_pattern {
    struct belonging belonging;
    slotcomm_session *session;
    uint64_t number;
    pthread_mutex_t lock;
    struct buffer taught; /* the `link` of each such node */
    struct pattern shape; /* its indices follow */
};

/* Sends a list's indices to the slot's node, unless it has them. */
int pattern_teach(slotcomm_pattern *pattern, slotcomm_slot *slot);

/* Makes an error of what a function of proto/pattern.h gave. */
static inline int fail_pattern(int code, const char *subject, const char *why) {
    return code ? fail(code, "%s: %s; check the indices and the sizes", subject, why) : 0;
}

/* Whether the pattern fits an array in this process. */
int pattern_check_array(const struct pattern *pattern, const void *array, size_t size,
                        const char *subject);
