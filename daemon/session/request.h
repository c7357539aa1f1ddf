/* What clients ask over the socket. */
#pragma once

#include "daemon/session/session.h"

/* False if it was refused for room that the user's sweeps may yet make, and so has no answer. */
bool request_handle(struct session *session, const struct message *request);
