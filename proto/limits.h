/* Every limit that both sides must know. docs/limits.md states them for users. */
#pragma once

#include "proto/basics.h"

enum {
    PROTOCOL_MAJOR = 1, /* sides with different majors refuse each other */
    PROTOCOL_MINOR = 1,
    PROTOCOL_VERSION = PROTOCOL_MAJOR << 16 | PROTOCOL_MINOR,
    DEFAULT_PORT = 7117,
    MAX_HANDLES = 1 << 22, /* of one session */
    MAX_RANKS = 1 << 16,
    MAX_NAME = 255,
    MAX_SENTENCE = 768,
    MAX_REQUEST_FRAME = 4 << 10,
    MAX_FRAME = 8 << 20,
    MAX_INLINE = 32 << 10, /* bytes that one op may carry in its record */
    MAX_FILL = 256 << 10,  /* bytes that one op may fill */
};

/* How long clients and peers wait for the next run of a daemon that has a store. */
#define RESTART_PATIENCE (5 * SECOND)
