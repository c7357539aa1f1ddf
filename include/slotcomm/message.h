/* Messages between the ranks of a group, from and into any memory.
 *
 * Those from one rank to another arrive in the order sent. A large message whose source is
 * daemon-owned is copied only once. After a rank's death, every call that must wait fails. */
#ifndef SLOTCOMM_MESSAGE_H
#define SLOTCOMM_MESSAGE_H

#include <slotcomm/base.h>

#define SLOTCOMM_ANY_SOURCE (-1)
#define SLOTCOMM_ANY_TAG UINT64_MAX

typedef struct slotcomm_status {
    int source;
    uint64_t tag;
    size_t size;
} slotcomm_status;

/* Returns once `data` may be reused. A small message is buffered; a large one, or one of a sender
 * that is far ahead, waits for its receive. After a timeout, a copy of the message is still
 * delivered, so do not send it again. */
SLOTCOMM_API int slotcomm_send(slotcomm_group *group, int to, uint64_t tag, const void *data,
                               size_t size);

/* `status` may be NULL. A message larger than `capacity` gives SLOTCOMM_ERANGE, fills in `status`
 * and stays for a later receive. The time limit covers the wait for a message to begin. */
SLOTCOMM_API int slotcomm_receive(slotcomm_group *group, int from, uint64_t tag, void *data,
                                  size_t capacity, slotcomm_status *status);

/* Both at once, under one tag, so that ranks in a ring cannot block each other. */
SLOTCOMM_API int slotcomm_send_receive(slotcomm_group *group, uint64_t tag, int to,
                                       const void *send, size_t size, int from, void *receive,
                                       size_t capacity, slotcomm_status *status);

/* Describes the message that a receive would get, and leaves it there. With `found`, it does not
 * wait. */
SLOTCOMM_API int slotcomm_probe(slotcomm_group *group, int from, uint64_t tag, bool *found,
                                slotcomm_status *status);

/* The buffer and `status` are in use until the request completes. It advances whenever a thread
 * of the session waits or tests. */
SLOTCOMM_API int slotcomm_start_send(slotcomm_group *group, int to, uint64_t tag, const void *data,
                                     size_t size, slotcomm_request **out);
SLOTCOMM_API int slotcomm_start_receive(slotcomm_group *group, int from, uint64_t tag, void *data,
                                        size_t capacity, slotcomm_status *status,
                                        slotcomm_request **out);

#endif
