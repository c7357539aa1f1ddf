/* Something awaited in a slot, here or on another node, by a waiting call or by an event loop. */
#pragma once

#include "client/core/slot.h"

struct outlook {
    slotcomm_slot *slot;
    /* Gives 1 if it has happened, 0 if not, or an error. */
    int (*look)(struct outlook *outlook);
    bool needs_owner_only; /* no other writer's death can keep it from happening */
    bool keeps_vigil;      /* so a slot afar is looked at only after a nudge */

    uint64_t endings_seen, news_seen;
};

/* As `look`, and fails if a death stands in the way. */
int outlook_check(struct outlook *outlook);

/* The same for a caller who does not wait, and so must notice a dead daemon itself. */
int outlook_poll(struct outlook *outlook);

int outlook_wait(struct outlook *outlook, const char *what);

/* Makes the outlook, which lies at the start of memory from malloc, a watch of the event loop. It
 * is freed by `discard`, also on failure. */
int outlook_watch(struct outlook *outlook, void (*discard)(void *outlook), void *tag);
