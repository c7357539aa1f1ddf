/* The groups behind the deprecated collectives. Each is formed at its first use, by its members
 * alone, and lasts until the end. */
#pragma once

#include "client/shmem/routine.h"

slotcomm_group *active_set_group(const char *call, int start, int log_stride, int size);

/* Closing the session leaves the groups. */
void active_sets_free(void);

/* A routine's parameters that name an active set, and within the routine its group. */
#define ACTIVE_SET int PE_start, int logPE_stride, int PE_size
#define ACTIVE_GROUP active_set_group(CALL, PE_start, logPE_stride, PE_size)
