/* What clients ask over the socket. */
#pragma once

#include "daemon/session/session.h"

void request_handle(struct session *session, const struct message *request);
