/* A session's places in groups, each under a number that the client chose. */
#pragma once

#include "daemon/peer/group.h"
#include "daemon/session/session.h"

int seat_join(struct session *session, const struct message *request);
int seat_leave(struct session *session, const struct message *request);
void seats_end(struct session *session, enum fate fate);

/* NULL if there is none. The second goes through all, from NULL to NULL. */
const struct membership *seat_numbered(const struct session *session, uint64_t number);
const struct membership *seat_next(const struct session *session,
                                   const struct membership *membership);

/* See membership_doubt. */
void seats_doubt(struct session *session, const struct peer *peer);
void seats_restore(void);
