/* A client's requests about names. Each answers, at once or later, unless it gives an error. */
#pragma once

#include "daemon/session/session.h"

int naming_publish(struct session *session, const struct message *request);
int naming_look_up(struct session *session, const struct message *request);
int naming_remove(struct session *session, const struct message *request);
