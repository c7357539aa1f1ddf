/* Strided and indexed transfers, and accumulates.
 *
 * Each call is one transfer. As with put and get, a source in this process may be reused on return,
 * and a destination in it holds the elements once a flush covers the call. */
#ifndef SLOTCOMM_PATTERN_H
#define SLOTCOMM_PATTERN_H

#include <slotcomm/base.h>
#include <slotcomm/element.h>

/* Which elements of an array a transfer touches, in which order. It is checked when it is made,
 * and its indices travel to each other node once, at its first use there. */
typedef struct slotcomm_pattern slotcomm_pattern;

/* Copies `count` unsigned indices of `index_size` bytes, 4 or 8. They count elements, and may
 * repeat. */
SLOTCOMM_API int slotcomm_pattern_list(slotcomm_session *session, size_t element_size,
                                       const void *indices, size_t index_size, size_t count,
                                       slotcomm_pattern **out);

/* In each of up to 8 dimensions of a row-major array of `shape`, counts[d] elements from
 * starts[d]. */
SLOTCOMM_API int slotcomm_pattern_block(slotcomm_session *session, size_t element_size,
                                        size_t dimensions, const size_t *shape,
                                        const size_t *starts, const size_t *counts,
                                        slotcomm_pattern **out);

/* Waits for the transfers that still use it. NULL is ignored. */
SLOTCOMM_API void slotcomm_pattern_free(slotcomm_pattern *pattern);

/* Copy between the pattern's elements in an array of `array_size` bytes and a dense row of them. */
SLOTCOMM_API int slotcomm_pack(void *packed, const void *array, size_t array_size,
                               const slotcomm_pattern *pattern);
SLOTCOMM_API int slotcomm_unpack(void *array, size_t array_size, const slotcomm_pattern *pattern,
                                 const void *packed);

/* The slot's array starts at `offset`, and the caller's has `src_size` or `dst_size` bytes. One of
 * the two patterns may be NULL, for a dense row. Two must agree in element size and count. */
SLOTCOMM_API int slotcomm_put_indexed(slotcomm_slot *dst, size_t offset,
                                      slotcomm_pattern *dst_pattern, const void *src,
                                      size_t src_size, slotcomm_pattern *src_pattern);
SLOTCOMM_API int slotcomm_get_indexed(void *dst, size_t dst_size, slotcomm_pattern *dst_pattern,
                                      slotcomm_slot *src, size_t offset,
                                      slotcomm_pattern *src_pattern);

/* Every `stride`th element on each side; a stride of 1 is dense. */
SLOTCOMM_API int slotcomm_put_strided(slotcomm_slot *dst, size_t offset, size_t dst_stride,
                                      const void *src, size_t src_stride, size_t element_size,
                                      size_t count);
SLOTCOMM_API int slotcomm_get_strided(void *dst, size_t dst_stride, slotcomm_slot *src,
                                      size_t offset, size_t src_stride, size_t element_size,
                                      size_t count);

/* dst[i] = dst[i] OPERATION src[i]. Each element's update is atomic against other accumulates, but
 * not against atomics or puts. The source must not overlap the destination. */
SLOTCOMM_API int slotcomm_accumulate(slotcomm_slot *dst, size_t offset, const void *src,
                                     size_t count, slotcomm_type type, slotcomm_operator operation);
SLOTCOMM_API int slotcomm_accumulate_indexed(slotcomm_slot *dst, size_t offset,
                                             slotcomm_pattern *dst_pattern, const void *src,
                                             size_t src_size, slotcomm_pattern *src_pattern,
                                             slotcomm_type type, slotcomm_operator operation);

#endif
