/* A daemon that restarts leaves the socket open, in systemd's hands. Each run holds a file lock on
 * the session's page, which the kernel frees when the run ends, so the client can tell. */
#pragma once

#include "client/core/session.h"

/* Takes over the page's descriptor. */
void absence_watch(slotcomm_session *session, int page_fd);

/* Shuts the socket once no daemon has run for RESTART_PATIENCE. */
void absence_check(slotcomm_session *session);
