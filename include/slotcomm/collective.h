/* Collective calls, on any memory. All ranks make the same calls in the same order, one at a time.
 *
 * No rank returns before all have entered the call. If they disagree on the call, count, type,
 * operator or root, or an argument is bad at any rank, all get the error, no input changes, and
 * the group stays usable. The time limit covers the wait for all to enter; after a timeout, repeat
 * the call or leave the group, and keep its buffers unchanged until then.
 *
 * `size` counts bytes and `count` elements. A `send` of SLOTCOMM_IN_PLACE means that this rank's
 * input already lies in `receive`, where its output would be. Arguments marked "at the root" are
 * ignored elsewhere. Where `offsets` is NULL, the parts follow each other in rank order. */
#ifndef SLOTCOMM_COLLECTIVE_H
#define SLOTCOMM_COLLECTIVE_H

#include <slotcomm/base.h>
#include <slotcomm/element.h>

#define SLOTCOMM_IN_PLACE ((void *)1)

/* Unlike slotcomm_fence, it waits for no transfer. */
SLOTCOMM_API int slotcomm_barrier(slotcomm_group *group);

SLOTCOMM_API int slotcomm_broadcast(slotcomm_group *group, void *data, size_t size, int root);

/* A reduction gives the same bits on every rank, and on every run with the same layout of ranks on
 * nodes. SLOTCOMM_REPLACE is no reduction. */
SLOTCOMM_API int slotcomm_allreduce(slotcomm_group *group, const void *send, void *receive,
                                    size_t count, slotcomm_type type, slotcomm_operator operation);

/* `receive` at the root. */
SLOTCOMM_API int slotcomm_reduce(slotcomm_group *group, const void *send, void *receive,
                                 size_t count, slotcomm_type type, slotcomm_operator operation,
                                 int root);

/* `send` holds `count` elements for each rank, and rank r receives the reduction of part r. In
 * place, `receive` holds the whole input, and the result lands at its start. */
SLOTCOMM_API int slotcomm_reduce_scatter(slotcomm_group *group, const void *send, void *receive,
                                         size_t count, slotcomm_type type,
                                         slotcomm_operator operation);

/* Rank r receives the reduction of ranks 0 to r. */
SLOTCOMM_API int slotcomm_scan(slotcomm_group *group, const void *send, void *receive, size_t count,
                               slotcomm_type type, slotcomm_operator operation);

/* `receive`, `sizes` and `offsets` at the root. */
SLOTCOMM_API int slotcomm_gather(slotcomm_group *group, const void *send, void *receive,
                                 size_t size, int root);
SLOTCOMM_API int slotcomm_gatherv(slotcomm_group *group, const void *send, size_t size,
                                  void *receive, const size_t *sizes, const size_t *offsets,
                                  int root);

/* `send`, `sizes` and `offsets` at the root, whose `receive` may be SLOTCOMM_IN_PLACE. */
SLOTCOMM_API int slotcomm_scatter(slotcomm_group *group, const void *send, void *receive,
                                  size_t size, int root);
SLOTCOMM_API int slotcomm_scatterv(slotcomm_group *group, const void *send, const size_t *sizes,
                                   const size_t *offsets, void *receive, size_t size, int root);

SLOTCOMM_API int slotcomm_allgather(slotcomm_group *group, const void *send, void *receive,
                                    size_t size);
/* This rank sends `sizes[rank]` bytes. */
SLOTCOMM_API int slotcomm_allgatherv(slotcomm_group *group, const void *send, void *receive,
                                     const size_t *sizes, const size_t *offsets);

/* `size` bytes go to each rank. */
SLOTCOMM_API int slotcomm_alltoall(slotcomm_group *group, const void *send, void *receive,
                                   size_t size);
/* In place, the receiving sizes and offsets describe both directions. */
SLOTCOMM_API int slotcomm_alltoallv(slotcomm_group *group, const void *send,
                                    const size_t *send_sizes, const size_t *send_offsets,
                                    void *receive, const size_t *receive_sizes,
                                    const size_t *receive_offsets);

#endif
