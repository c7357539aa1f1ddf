/* Asking a node, which may be this one, for the token behind a name. */
#pragma once

#include "daemon/peer/peer.h"

/* Called once, after inquiry_send has returned, with the fields of the client's reply. */
typedef void inquiry_callback(void *context, int code, const struct message *fields);

void inquiry_send(struct peer *peer, struct message inquiry, inquiry_callback *answered,
                  void *context);

void inquiry_serve(struct peer *peer, const struct message *message);
void inquiry_take_answer(struct peer *peer, const struct message *message);

/* For a peer that is lost, or that is back and may have missed them. */
void inquiries_fail(struct peer *peer);
