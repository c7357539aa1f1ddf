slotcomm(7)

# NAME

slotcomm - one-sided communication through a broker daemon on each node

# SYNOPSIS

```
#include <slotcomm.h>

cc program.c $(pkg-config --cflags --libs slotcomm)
slotcomm run -n 4 ./a.out
```

# DESCRIPTION

One daemon on each node owns all shared memory and the fabric endpoint. Programs
link a thin library. Within a node and a user a transfer is a plain copy; the
daemons carry all others, while both programs compute. The headers describe
every call.

*Session*
	A connection to the node's daemon, from *slotcomm_connect*().

*Slot*
	A range of bytes, here or on another node. *slotcomm_alloc*() makes one, and
	*slotcomm_put*(), *slotcomm_get*() and *slotcomm_memcpy*() move data.

*Token*
	36 bytes from *slotcomm_promote*(). Whoever holds them can reach the slot
	through *slotcomm_import*(), until they are revoked.

*Group*
	Ranks that met by name in *slotcomm_join*(). They offer each other slots
	with *slotcomm_exchange*().

A transfer may still run when its call returns. *slotcomm_flush*() completes the
session's transfers, and *slotcomm_fence*() those of a whole group.

# ERRORS

Calls return 0 or a negative code, and *slotcomm_last_error*() gives the cause and
the remedy. No call waits for ever on a process or a node that has died.

# ENVIRONMENT

*SLOTCOMM_SOCKET*
	The daemon's socket. Default: the user's own daemon, else the system's.

*SLOTCOMM_RANK*, *SLOTCOMM_SIZE*, *SLOTCOMM_GROUP*
	The rank, the number of ranks and the group's name.

*SLOTCOMM_RENDEZVOUS*
	_host_[:_port_] of the daemon where the ranks meet.

Under *srun*, Open MPI's or MPICH's *mpirun* and *torchrun*, the last four
default to what the launcher says.

# SEE ALSO

*slotcomm*(1), *slotcommd*(8), *slotcommd.conf*(5)
