/* A session's places in groups, each under a number that the client chose. */
#pragma once

#include "daemon/session/session.h"

int seat_join(struct session *session, const struct message *request);
int seat_leave(struct session *session, const struct message *request);
void seats_end(struct session *session, enum fate fate);
