/* A fuzz target feeds any bytes to one of the daemon's parsers and to the handlers behind it. The
 * daemon runs inside the target's process, and opens no socket that leads out of it. */
#pragma once

#include "tests/fuzz/world/script.h"

struct target {
    const char *name;
    void (*prepare)(void); /* once; may be NULL */
    void (*run)(struct bytes input);
    void (*make_seeds)(void); /* gives each to seed_keep */
};

extern const struct target FRAMES_TARGET, RING_TARGET, PEER_TARGET, HANDSHAKE_TARGET, TOKEN_TARGET,
    STORE_TARGET;

/* Starts the daemon for the target of that name, or exits. */
const struct target *target_open(const char *name);

/* Steps that leave a session with one of everything, and a neighbour with all that it can hold. */
void seed_busy_client(void);
void seed_busy_neighbour(unsigned which);
