/* A team is a group, and the numbers that its PEs have in the world team. */
#pragma once

#include "client/shmem/routine.h"

struct slotcomm_shmem_team {
    struct slotcomm_shmem_team *prev, *next;
    shmem_team_t handle;
    slotcomm_group *group;
    shmem_team_config_t config;
    int pe, size;
    int members[];
};
typedef struct slotcomm_shmem_team team_state;

/* Collective: the predefined teams. */
void teams_create(const char *call);
/* Closing the session leaves the groups. */
void teams_free(void);

/* Gives NULL for SHMEM_TEAM_INVALID. */
team_state *team_of(const char *call, shmem_team_t handle);
