#include "tests/fuzz/targets/target.h"

#include <err.h>
#include <stdlib.h>

const struct target *target_open(const char *name) {
    static const struct target *const TARGETS[] = {&FRAMES_TARGET,    &RING_TARGET,  &PEER_TARGET,
                                                   &HANDSHAKE_TARGET, &TOKEN_TARGET, &STORE_TARGET};
    for (size_t i = 0; name && i < COUNT_OF(TARGETS); i++) {
        if (strcmp(TARGETS[i]->name, name) != 0)
            continue;
        daemon_start();
        if (TARGETS[i]->prepare)
            TARGETS[i]->prepare();
        return TARGETS[i];
    }
    errx(EXIT_FAILURE, "name a target: frames, ring, peer, handshake, token or store");
}
