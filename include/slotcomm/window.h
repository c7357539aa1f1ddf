/* A window is one slot of the same size on every rank of a group. */
#ifndef SLOTCOMM_WINDOW_H
#define SLOTCOMM_WINDOW_H

#include <slotcomm/signal.h>

typedef struct slotcomm_window slotcomm_window;

/* Collective, with the same size on all ranks. The bytes are zero, and pages are taken only when
 * they are touched. A death in the group ends waits on any part. */
SLOTCOMM_API int slotcomm_window_create(slotcomm_group *group, size_t size, slotcomm_window **out);

/* Waits for this rank's transfers on the window and frees its part, without waiting for other
 * ranks: what they still send there gives them SLOTCOMM_ESTALE. NULL is ignored. */
SLOTCOMM_API int slotcomm_window_free(slotcomm_window *window);

/* This rank's bytes. */
SLOTCOMM_API void *slotcomm_window_data(const slotcomm_window *window);

/* The handle of a rank's part. It is the window's, so do not release it. */
SLOTCOMM_API int slotcomm_window_part(slotcomm_window *window, int rank, slotcomm_slot **out);

/* Sets the next `size` bytes aside, at an offset that is a multiple of `alignment`: a power of two,
 * or 0 for 64. It does not communicate; ranks that make the same calls get the same offsets. */
SLOTCOMM_API int slotcomm_window_carve(slotcomm_window *window, size_t size, size_t alignment,
                                       size_t *offset);

/* As slotcomm_raise, on every rank's part, this one's too. The signal's `slot` is ignored. */
SLOTCOMM_API int slotcomm_window_raise(slotcomm_window *window, const slotcomm_signal *signal);

#endif
