/* OpenSHMEM's profiling interface: every routine again, with a p before its name. */
#ifndef SLOTCOMM_PSHMEM_H
#define SLOTCOMM_PSHMEM_H

#include <shmem.h>

#define SLOTCOMM_SHMEM_NAME(name) p##name
#include <slotcomm/shmem/routines.h>
#undef SLOTCOMM_SHMEM_NAME

#endif
