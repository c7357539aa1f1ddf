/* slotcomm: one-sided communication through the node's broker daemon.
 *
 * Sizes and offsets are bytes. Calls return 0 or a negative SLOTCOMM_E* code, and every call is
 * thread-safe. A null options pointer or a zeroed field selects the default. */
#ifndef SLOTCOMM_H
#define SLOTCOMM_H

#include <slotcomm/atomic.h>
#include <slotcomm/base.h>
#include <slotcomm/channel.h>
#include <slotcomm/collective.h>
#include <slotcomm/element.h>
#include <slotcomm/event.h>
#include <slotcomm/group.h>
#include <slotcomm/inspect.h>
#include <slotcomm/lock.h>
#include <slotcomm/message.h>
#include <slotcomm/name.h>
#include <slotcomm/pattern.h>
#include <slotcomm/session.h>
#include <slotcomm/signal.h>
#include <slotcomm/slot.h>
#include <slotcomm/sparse.h>
#include <slotcomm/transfer.h>
#include <slotcomm/window.h>

#endif
