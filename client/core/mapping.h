/* Parts of segments that a session has mapped, each shared by all handles that lie in it. */
#pragma once

#include "client/core/session.h"

struct mapping;

struct mapping_key {
    uint64_t segment, offset, size;
    uint32_t writable;
    uint32_t whole; /* a segment of small slots, worth keeping mapped between uses */
};

/* Gives the address of the byte at `key.offset`. */
int mapping_get(slotcomm_session *session, struct mapping_key key, int fd, struct mapping **out,
                uint8_t **address);
/* NULL is ignored. */
void mapping_put(slotcomm_session *session, struct mapping *mapping);
void mappings_free(slotcomm_session *session);
