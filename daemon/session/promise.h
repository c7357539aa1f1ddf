/* Replies that come later. If this run ends first, the next one gives them. */
#pragma once

#include "daemon/memory/grant.h"
#include "daemon/session/session.h"

struct promise;

/* `code_after_restart` is what the next run would answer. */
struct promise *promise_make(struct session *session, uint64_t id, int code_after_restart,
                             struct charge charge);
/* Frees it. It fits inquiry_callback. */
void promise_keep(void *promise, int code, const struct message *fields);

/* For a reply that waits until no other node can touch a slot any more. The caller has the first
 * share, and gives it back with promise_settle, which passes `code` on. After an error, nobody else
 * may have a share, and the reply is left to the caller. */
struct countdown *promise_when_stopped(struct session *session, const struct message *request);
int promise_settle(struct countdown *stopped, int code);

/* The session is ending. */
void promises_void(struct session *session);
void promises_restore(void);
