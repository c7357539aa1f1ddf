/* Groups are ranks that met by name. They exchange slots under tags and keys, and fence. */
#ifndef SLOTCOMM_GROUP_H
#define SLOTCOMM_GROUP_H

#include <slotcomm/base.h>

typedef struct slotcomm_join_options {
    size_t struct_size;
    /* At most 255 bytes, private to the user. Default: $SLOTCOMM_GROUP, else the launcher's job. */
    const char *name;
    /* `rank` counts only where `size` is set. Default: $SLOTCOMM_RANK and $SLOTCOMM_SIZE, else the
     * launcher's, else a group of one. */
    int rank;
    int size;
    /* HOST[:PORT] of the daemon where the ranks meet. Default: $SLOTCOMM_RENDEZVOUS, else the
     * launcher's head node, else this node's daemon. The default port is that of this node's
     * daemon. */
    const char *rendezvous;
    /* Default: the session's time limit, else five minutes. */
    uint64_t timeout_ms;
} slotcomm_join_options;

#define SLOTCOMM_JOIN_OPTIONS(...)                                                                 \
    { .struct_size = sizeof(slotcomm_join_options), __VA_ARGS__ }

/* Waits until all ranks have joined, in any order, and for the rendezvous daemon to come up. If it
 * fails, it fails for all who wait under that name, and the name is free again. */
SLOTCOMM_API int slotcomm_join(slotcomm_session *session, const slotcomm_join_options *options,
                               slotcomm_group **out);

/* Flushes and frees the handle. Others fail only in calls that still need this rank. NULL is
 * ignored. */
SLOTCOMM_API int slotcomm_leave(slotcomm_group *group);

SLOTCOMM_API int slotcomm_rank(const slotcomm_group *group);
SLOTCOMM_API int slotcomm_size(const slotcomm_group *group);

/* Stands for a name and a rendezvous. One rank makes it, and hands it to the others by any means.
 */
typedef struct slotcomm_group_id {
    uint8_t bytes[36];
} slotcomm_group_id;

SLOTCOMM_API int slotcomm_make_group_id(slotcomm_session *session, slotcomm_group_id *out);

/* As slotcomm_join, at the daemon of the id's maker. Each thread that joins is a rank of its own,
 * whether or not the threads share a session. */
SLOTCOMM_API int slotcomm_join_by_id(slotcomm_session *session, const slotcomm_group_id *id,
                                     int rank, int size, slotcomm_group **out);

typedef struct slotcomm_location {
    int node; /* nodes count from 0, in the order of their lowest ranks */
    int pid;  /* as the node's daemon sees it */
    bool is_live;
} slotcomm_location;

SLOTCOMM_API int slotcomm_locate(const slotcomm_group *group, int rank, slotcomm_location *out);

/* Collective. Ranks of one colour form a new group, ordered by key and then by rank. A negative
 * colour gets NULL. */
SLOTCOMM_API int slotcomm_split(slotcomm_group *group, int colour, int key, slotcomm_group **out);
SLOTCOMM_API int slotcomm_split_by_node(slotcomm_group *group, slotcomm_group **out);

/* Called by every rank that has neither died nor left. They form a new group, in their old order,
 * and all get the same members. The old group must still be left. */
SLOTCOMM_API int slotcomm_shrink(slotcomm_group *group, slotcomm_group **out);

typedef struct slotcomm_offer {
    uint64_t key;
    slotcomm_slot *slot;
    bool read_only;
} slotcomm_offer;

/* Collective. Adds every rank's offers, of which there may be none, to every rank's table for the
 * tag. If a key is offered twice or is still in some rank's table, or an offer is bad, all ranks
 * get the error, nothing is added and the group stays usable. */
SLOTCOMM_API int slotcomm_exchange(slotcomm_group *group, uint64_t tag,
                                   const slotcomm_offer *offers, size_t count);

/* Gives a new handle, to be released once, for a slot in this rank's table. */
SLOTCOMM_API int slotcomm_lookup(slotcomm_group *group, uint64_t tag, uint64_t key,
                                 slotcomm_slot **out);

/* Removes the key from this rank's table alone. Handles that were looked up stay usable. */
SLOTCOMM_API int slotcomm_drop(slotcomm_group *group, uint64_t tag, uint64_t key);

/* At the tag's next fence, the key leaves all tables and looked-up handles turn stale; the owner's
 * handle and bytes remain. Any ranks may ask for it, more than once. */
SLOTCOMM_API int slotcomm_destroy(slotcomm_group *group, uint64_t tag, uint64_t key);

/* Collective. On return, every rank's earlier transfers are visible. All ranks pass the same tag,
 * which need not have been exchanged. Threads may fence or exchange different tags at once. */
SLOTCOMM_API int slotcomm_fence(slotcomm_group *group, uint64_t tag);

#endif
