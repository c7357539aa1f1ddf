/* Channels are bounded queues of messages in a slot, with one consumer. Each producer has a seat
 * with a ring of its own, so its messages arrive whole and in order, whatever happens to others.
 *
 * A channel or a producer serves one thread at a time; give each thread a producer of its own. */
#ifndef SLOTCOMM_CHANNEL_H
#define SLOTCOMM_CHANNEL_H

#include <slotcomm/base.h>

typedef struct slotcomm_channel slotcomm_channel;
typedef struct slotcomm_producer slotcomm_producer;

typedef struct slotcomm_channel_options {
    size_t struct_size;
    /* The largest message, in bytes. Default: 4,096. */
    size_t message_size;
    /* Every message has exactly that size. */
    bool fixed;
    /* How many of the largest messages each producer can have waiting, at least. Default: as many
     * as fit into 256 KiB, or 2. */
    size_t depth;
    /* How many can be open at once. Default: 1. */
    size_t producers;
} slotcomm_channel_options;

#define SLOTCOMM_CHANNEL_OPTIONS(...)                                                              \
    { .struct_size = sizeof(slotcomm_channel_options), __VA_ARGS__ }

/* Makes a channel in a new slot, with the caller as its consumer. */
SLOTCOMM_API int slotcomm_channel_create(slotcomm_session *session,
                                         const slotcomm_channel_options *options,
                                         slotcomm_channel **out);

/* The channel's own handle, to promote or to offer in an exchange, with write access. */
SLOTCOMM_API slotcomm_slot *slotcomm_channel_slot(const slotcomm_channel *channel);

/* Releases the slot, so producers get SLOTCOMM_ESTALE. NULL is ignored. */
SLOTCOMM_API int slotcomm_channel_free(slotcomm_channel *channel);

/* Give the next message where it lies, aligned to 8 bytes, until it is popped. Producers take
 * turns. With none there, the first waits and the second sets `data` to NULL; but both then fail
 * as slotcomm_fence_slot does if a producer has died, and the channel stays usable. */
SLOTCOMM_API int slotcomm_peek(slotcomm_channel *channel, const void **data, size_t *size);
SLOTCOMM_API int slotcomm_try_peek(slotcomm_channel *channel, const void **data, size_t *size);
SLOTCOMM_API int slotcomm_pop(slotcomm_channel *channel);

/* Takes a free seat, or a dead producer's, in the channel that `slot` holds. The handle must
 * outlive the producer. */
SLOTCOMM_API int slotcomm_producer_open(slotcomm_slot *slot, slotcomm_producer **out);
/* Waits until its messages are in the channel, and frees the seat. NULL is ignored. */
SLOTCOMM_API int slotcomm_producer_close(slotcomm_producer *producer);

/* Start copying a message, whose bytes may be reused at once; a flush covers it. If the ring is
 * full, the first waits and the second sets `pushed` to false. Once a message may have been
 * lost they give SLOTCOMM_EUNKNOWN, and the producer must be closed. */
SLOTCOMM_API int slotcomm_push(slotcomm_producer *producer, const void *data, size_t size);
SLOTCOMM_API int slotcomm_try_push(slotcomm_producer *producer, const void *data, size_t size,
                                   bool *pushed);

#endif
