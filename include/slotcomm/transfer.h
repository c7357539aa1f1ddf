/* Moving bytes, and learning that they have arrived.
 *
 * A call that returns an error starts no transfer. A transfer that fails later is reported once:
 * by its request if it has one, otherwise by the next flush, fence or release that covers it.
 * Transfers are unordered unless a flush or fence separates them. */
#ifndef SLOTCOMM_TRANSFER_H
#define SLOTCOMM_TRANSFER_H

#include <slotcomm/base.h>

/* Starts a copy between any two slots of one session. Ranges within a slot that is mapped here may
 * overlap. The source must stay unchanged until a flush covers the copy. */
SLOTCOMM_API int slotcomm_memcpy(slotcomm_slot *dst, size_t dst_offset, slotcomm_slot *src,
                                 size_t src_offset, size_t size);

/* Starts a copy from any memory, which may be reused as soon as the call returns. */
SLOTCOMM_API int slotcomm_put(slotcomm_slot *dst, size_t offset, const void *src, size_t size);

/* Starts a copy into any memory, which holds the bytes once a flush covers the copy. */
SLOTCOMM_API int slotcomm_get(void *dst, slotcomm_slot *src, size_t offset, size_t size);

/* Waits until the earlier transfers of all threads of the session, or those through one handle,
 * are visible at their destinations. */
SLOTCOMM_API int slotcomm_flush(slotcomm_session *session);
SLOTCOMM_API int slotcomm_flush_slot(slotcomm_slot *slot);

/* Waits until the sources of earlier transfers may be reused: those through `slot`, or all of the
 * session's if `slot` is NULL. */
SLOTCOMM_API int slotcomm_flush_local(slotcomm_session *session, slotcomm_slot *slot);

/* How many transfers out of and into the slot have completed since its creation, through any
 * handle. It waits for no transfer; a slot on another node is asked. Either pointer may be NULL. */
SLOTCOMM_API int slotcomm_slot_counts(slotcomm_slot *slot, uint64_t *sent, uint64_t *received);

/* Waits for `sent` more transfers out of the slot and `received` more into it. Each handle has
 * marks, which start at 0 and advance by exactly these numbers on success, so a surplus carries
 * over. It fails if a process that could write the slot dies first. */
SLOTCOMM_API int slotcomm_fence_slot(slotcomm_slot *slot, uint64_t sent, uint64_t received);

typedef struct slotcomm_piece {
    size_t dst_offset;
    size_t src_offset;
    size_t size;
} slotcomm_piece;

/* Starts one transfer for each piece, or none if any piece is bad. `pieces` may be reused at
 * once. */
SLOTCOMM_API int slotcomm_submit(slotcomm_slot *dst, slotcomm_slot *src,
                                 const slotcomm_piece *pieces, size_t count,
                                 slotcomm_request **out);

/* When these three find a request complete, they free it, set its pointer to NULL and return its
 * outcome. A NULL request counts as complete in test and wait. wait_any skips NULL requests, which
 * may not be all of them, and sets `index` to `count` when none completed. All of its requests
 * belong to one session. */
SLOTCOMM_API int slotcomm_test(slotcomm_request **request, bool *done);
SLOTCOMM_API int slotcomm_wait(slotcomm_request **request);
SLOTCOMM_API int slotcomm_wait_any(slotcomm_request **requests, size_t count, size_t *index);

#endif
