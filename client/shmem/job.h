/* This PE's place in the job. It changes only in shmem_init and shmem_finalize. */
#pragma once

#include "client/shmem/routine.h"

struct job {
    slotcomm_session *session; /* NULL unless the library is initialised */
    slotcomm_group *world;
    int pe, size; /* -1 until they are known */
    int thread_level;
};

extern struct job job __attribute__((visibility("hidden")));

void job_require(const char *call);
bool job_shares_node_with(int pe);
