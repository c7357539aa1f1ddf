/* Names let unrelated programs find a slot, and let a persistent slot outlive its creator. */
#ifndef SLOTCOMM_NAME_H
#define SLOTCOMM_NAME_H

#include <slotcomm/slot.h>

typedef enum slotcomm_audience {
    SLOTCOMM_PRIVATE,
    SLOTCOMM_UNIX_GROUP,
    SLOTCOMM_EVERYONE,
} slotcomm_audience;

typedef struct slotcomm_publish_options {
    size_t struct_size;
    /* Remove whatever has the name, in the same step. Default: fail with SLOTCOMM_EEXIST. */
    bool replace;
    slotcomm_audience audience;
    uint32_t gid; /* for SLOTCOMM_UNIX_GROUP */
    /* What other users may do. Default: SLOTCOMM_READ. */
    slotcomm_access access;
} slotcomm_publish_options;

#define SLOTCOMM_PUBLISH_OPTIONS(...)                                                              \
    { .struct_size = sizeof(slotcomm_publish_options), __VA_ARGS__ }

/* Flushes a slot that the caller allocated or adopted, and gives it its one name on this node: 1 to
 * 255 bytes without a slash. Each user has names of their own. The name ends with the slot, and a
 * slot that was allocated as `persistent` now lasts until the name is removed. */
SLOTCOMM_API int slotcomm_publish(slotcomm_slot *slot, const char *name,
                                  const slotcomm_publish_options *options);

typedef enum slotcomm_whose {
    SLOTCOMM_OWN,
    SLOTCOMM_OF_USER,
    SLOTCOMM_OF_ANYONE, /* the caller's own, else that of the only user who shares such a name */
} slotcomm_whose;

typedef struct slotcomm_open_options {
    size_t struct_size;
    /* Default: all that the caller may have. */
    slotcomm_access access;
    slotcomm_whose whose;
    uint32_t uid; /* for SLOTCOMM_OF_USER */
} slotcomm_open_options;

#define SLOTCOMM_OPEN_OPTIONS(...)                                                                 \
    { .struct_size = sizeof(slotcomm_open_options), __VA_ARGS__ }

/* Takes NAME or HOST[:PORT]/NAME, and gives a handle as slotcomm_import does. Users and Unix groups
 * match across nodes by number. SLOTCOMM_ENOENT also stands for a name that is not shared. */
SLOTCOMM_API int slotcomm_open(slotcomm_session *session, const char *name,
                               const slotcomm_open_options *options, slotcomm_slot **out);

/* Removes a name on this node, and handles that were opened by it turn stale. A slot whose creator
 * has let go of it ends. Only root may give another's name, with SLOTCOMM_OF_USER. */
SLOTCOMM_API int slotcomm_remove(slotcomm_session *session, const char *name,
                                 const slotcomm_open_options *options);

/* Has the daemon at HOST[:PORT] lend 4 MiB for 10 seconds, in order to measure the way there. */
SLOTCOMM_API int slotcomm_open_scratch(slotcomm_session *session, const char *host,
                                       slotcomm_slot **out);

#endif
