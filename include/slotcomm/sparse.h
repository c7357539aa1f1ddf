/* Collectives on objects with 64-bit ids, where receivers know neither senders nor sizes. They take
 * their turn among the calls of slotcomm/collective.h, and fail in the same way. */
#ifndef SLOTCOMM_SPARSE_H
#define SLOTCOMM_SPARSE_H

#include <slotcomm/base.h>

/* A cache for sparse exchanges. It keeps their memory, so that the steady state allocates nothing.
 * Each rank makes its own, and frees it before it leaves the group. */
typedef struct slotcomm_sparse slotcomm_sparse;

typedef struct slotcomm_sparse_options {
    size_t struct_size;
    /* More bytes than this for one rank go in several transfers. Default: no limit. */
    size_t max_transfer;
} slotcomm_sparse_options;

#define SLOTCOMM_SPARSE_OPTIONS(...)                                                               \
    { .struct_size = sizeof(slotcomm_sparse_options), __VA_ARGS__ }

SLOTCOMM_API int slotcomm_sparse_create(slotcomm_group *group,
                                        const slotcomm_sparse_options *options,
                                        slotcomm_sparse **out);
SLOTCOMM_API void slotcomm_sparse_free(slotcomm_sparse *cache);

typedef struct slotcomm_parcel {
    uint64_t from, to; /* ids */
    const void *data;
    size_t size;
} slotcomm_parcel;

typedef int slotcomm_rank_of(uint64_t id, void *context);

/* Delivers each parcel to the rank of its `to`. Received parcels are ordered by their sender's rank
 * and then as it listed them. They last until the cache's next exchange, into which they may be
 * passed, and their data is aligned to 8. A parcel that stays on its rank is not copied: it keeps
 * its own `data`. */
SLOTCOMM_API int slotcomm_sparse_exchange(slotcomm_sparse *cache, const slotcomm_parcel *parcels,
                                          size_t count, slotcomm_rank_of *rank_of, void *context,
                                          const slotcomm_parcel **received, size_t *received_count);

/* How objects become bytes and back. `load` gives NULL if it cannot. */
typedef struct slotcomm_codec {
    size_t (*size)(const void *object, void *context);
    void (*store)(const void *object, void *bytes, void *context);
    void *(*load)(const void *bytes, size_t size, void *context);
} slotcomm_codec;

typedef struct slotcomm_object {
    uint64_t from, to;
    void *object;
} slotcomm_object;

/* The same for objects. One that stays on its rank is handed over with no call to the codec. If a
 * `load` fails, the call fails on this rank alone, and still lists the objects that were loaded. */
SLOTCOMM_API int slotcomm_sparse_exchange_objects(slotcomm_sparse *cache,
                                                  const slotcomm_object *objects, size_t count,
                                                  const slotcomm_codec *codec,
                                                  slotcomm_rank_of *rank_of, void *context,
                                                  const slotcomm_object **received,
                                                  size_t *received_count);

/* Every rank's values, in ascending order of id. */
typedef struct slotcomm_values {
    size_t count;
    uint64_t *ids;
    void *values; /* of the fixed size, or pointers to the loaded objects */
} slotcomm_values;

/* Each rank contributes `count` values of `value_size` bytes, under ids in any order, and gets all.
 * An id that is contributed twice gives SLOTCOMM_EDUPKEY. */
SLOTCOMM_API int slotcomm_fetch_all(slotcomm_group *group, const uint64_t *ids, const void *values,
                                    size_t count, size_t value_size, slotcomm_values **out);

/* The same for objects, all of which are loaded afresh and then belong to the caller. If a `load`
 * fails, the call fails on this rank alone, and still gives the table, with NULL in that place. */
SLOTCOMM_API int slotcomm_fetch_all_objects(slotcomm_group *group, const uint64_t *ids,
                                            void *const *objects, size_t count,
                                            const slotcomm_codec *codec, void *context,
                                            slotcomm_values **out);
SLOTCOMM_API void slotcomm_values_free(slotcomm_values *values);

#endif
