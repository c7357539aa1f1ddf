/* What the collectives that move data and the reductions share. */
#pragma once

#include "client/shmem/active_set.h"
#include "client/shmem/context.h"

struct collective {
    const char *call;
    slotcomm_group *group;
    void *dest;
    const void *source;
    size_t width, count; /* of the elements */
};

/* Gives a copy of the source, to be freed, if it overlaps the destination, and otherwise NULL. */
void *collective_set_aside(const struct collective *collective, size_t source_size,
                           size_t dest_size);

// NOLINTBEGIN(bugprone-macro-parentheses): types cannot stand in parentheses
/* Both define a routine whose body has `collective`. `parameters`, in parentheses, are those
 * between the source and the active set. */
#define IN_TEAM(name, T, width, count, parameters, body)                                           \
    ROUTINE(int, shmem##name, shmem_team_t team, T *dest, const T *source, UNPACK parameters) {    \
        if (!team)                                                                                 \
            return -1;                                                                             \
        struct collective collective = {CALL, team_of(CALL, team)->group, dest, source, width,     \
                                        count};                                                    \
        body;                                                                                      \
        return 0;                                                                                  \
    }
#define IN_SET(name, T, width, count, parameters, work, body)                                      \
    ROUTINE(void, shmem##name, T *dest, const T *source, UNPACK parameters, ACTIVE_SET,            \
            UNPACK work) {                                                                         \
        struct collective collective = {CALL, ACTIVE_GROUP, dest, source, width, count};           \
        body;                                                                                      \
    }
// NOLINTEND(bugprone-macro-parentheses)
