/* Objects that are built on a session's slots, and that its closing must free. */
#pragma once

#include "client/core/session.h"

struct belonging {
    /* Frees the object, but no slot or request, and makes no call to the daemon. */
    void (*discard)(struct belonging *belonging);
    struct belonging *prev, *next;
};

void belonging_add(slotcomm_session *session, struct belonging *belonging);
void belonging_discard(slotcomm_session *session, struct belonging *belonging);
void belongings_discard(slotcomm_session *session);

/* A `discard` for an object from malloc that begins with its belonging and owns nothing else. */
void belonging_free(struct belonging *belonging);
