/* The endpoints that may connect to this one. Private to this folder.
 *
 * Providers take any caller for whom it claims to be, and let it try any memory key. So each call
 * carries a pass that only the two daemons know, and no other caller reaches the provider. */
#pragma once

#include "proto/token.h"

/* For a function that takes the place of a library's own, in libfabric's calls. */
#define STAND_IN __attribute__((visibility("default")))

struct partner {
    struct partner *prev, *next;
    struct address address;
    struct secret pass; /* zeros for a daemon of protocol 1.0, which is known by its address */
};

void partner_add(struct address address, const struct secret *pass);
void partner_remove(struct partner *partner);

/* Both give NULL for a stranger. `port` is where the caller says that its endpoint listens. */
struct partner *partner_at(struct address address);
const struct partner *partner_calling(const struct sockaddr *source, uint16_t port,
                                      const struct secret *pass);
