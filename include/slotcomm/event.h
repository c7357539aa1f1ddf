/* Waiting in an event loop, such as poll's or libuv's.
 *
 * A watch names something to wait for and a tag, which is not NULL. It ends with one event. What it
 * refers to (slot, channel, arrays of a condition) must last until then, or until it is dropped. */
#ifndef SLOTCOMM_EVENT_H
#define SLOTCOMM_EVENT_H

#include <slotcomm/channel.h>
#include <slotcomm/signal.h>

/* The session's descriptor, which is readable while an event is ready, and sometimes when none is.
 * Only poll it; slotcomm_close closes it. */
SLOTCOMM_API int slotcomm_event_fd(slotcomm_session *session, int *out);

/* Takes over the request and sets its pointer to NULL. The event gives its outcome. */
SLOTCOMM_API int slotcomm_watch_request(slotcomm_request **request, void *tag);
/* The condition is copied, and may not reset. */
SLOTCOMM_API int slotcomm_watch_condition(const slotcomm_condition *condition, void *tag);
/* For both of slotcomm_slot_counts to reach these totals. */
SLOTCOMM_API int slotcomm_watch_counts(slotcomm_slot *slot, uint64_t sent, uint64_t received,
                                       void *tag);
/* For a message to peek at. The calls of this header then count as uses of the channel. */
SLOTCOMM_API int slotcomm_watch_channel(slotcomm_channel *channel, void *tag);

/* Drops the watches and events with this tag. Their requests run on, and tell nobody. */
SLOTCOMM_API int slotcomm_unwatch(slotcomm_session *session, void *tag);

/* Takes one event and gives its outcome, as the waiting call would have. `tag` is NULL if there is
 * none; an error then concerns the whole session. */
SLOTCOMM_API int slotcomm_next_event(slotcomm_session *session, void **tag);

#endif
