/* Locks that keep cooperating processes apart; they do not stop anybody's transfers.
 *
 * A lock belongs to the thread that took it, through whichever handle. Waiters are served in the
 * order in which they queued. If a holder dies, closes its session or releases the handle that it
 * locked with, the lock passes on, and the next holder finds `inherited` set: the data may be half
 * written. `inherited` may be NULL. */
#ifndef SLOTCOMM_LOCK_H
#define SLOTCOMM_LOCK_H

#include <slotcomm/base.h>

typedef enum slotcomm_lock_mode { SLOTCOMM_SHARED = 1, SLOTCOMM_EXCLUSIVE } slotcomm_lock_mode;

/* For `place`: the lock that every slot has beside its bytes. A read-only token can take it shared.
 * Any other place is the offset of an aligned 64-bit word, which starts as 0 and serves as a lock
 * and as nothing else. */
#define SLOTCOMM_WHOLE_SLOT SIZE_MAX

/* A call that times out gives up its place in the queue. */
SLOTCOMM_API int slotcomm_lock(slotcomm_slot *slot, size_t place, slotcomm_lock_mode mode,
                               bool *inherited);
/* After SLOTCOMM_EUNKNOWN the thread may hold the lock, and unlocking it does no harm. */
SLOTCOMM_API int slotcomm_try_lock(slotcomm_slot *slot, size_t place, slotcomm_lock_mode mode,
                                   bool *taken, bool *inherited);

/* Locks, and reads a range of the slot into `dst` before it returns. From another node, up to
 * 32 KiB take one round trip together with a free lock. The read is not counted as a transfer. */
SLOTCOMM_API int slotcomm_lock_and_get(slotcomm_slot *slot, size_t place, slotcomm_lock_mode mode,
                                       bool *inherited, void *dst, size_t offset, size_t size);

/* Completes the thread's transfers through the handle, and then unlocks. If one of them failed, it
 * unlocks all the same and reports that. */
SLOTCOMM_API int slotcomm_unlock(slotcomm_slot *slot, size_t place);

#endif
