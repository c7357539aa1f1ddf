/* A session as one who holds locks, keeps vigils and teaches patterns, here and at other nodes. It
 * outlives the session until the last of its lanes has drained; only then do its locks pass on. */
#pragma once

#include "daemon/peer/peer.h"
#include "daemon/session/session.h"
#include "proto/op.h"

/* The session has the first reference, and each of its lanes one more. */
struct petitioner *petitioner_create(struct session *session);
struct petitioner *petitioner_ref(struct petitioner *petitioner);
void petitioner_unref(struct petitioner *petitioner);
/* Drops the session's. */
void petitioner_leave(struct petitioner *petitioner);

/* Puts the sender's true name on an op, in the stream to `peer`, that has a preface. */
void petitioner_sign(struct petitioner *petitioner, struct peer *peer, struct op *record);

/* Each answers its request unless it gives an error. */
int petitioner_ask(struct session *session, const struct message *request);
int petitioner_rang(struct session *session, const struct message *request);
int petitioner_forget(struct session *session, const struct message *request);
