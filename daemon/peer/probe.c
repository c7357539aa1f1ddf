#include "daemon/peer/probe.h"

#include "daemon/fabric/fabric.h"

/* Under way; at most one for each peer, since any user can ask and streams need the buffers. */
static size_t probes;

const struct peer *peer_next(const struct peer *peer) {
    peer = peer ? peer->hh.next : peers_first();
    return peer && peer->is_self ? peer->hh.next : peer;
}

static void on_sent(void *context, int code) {
    (void)context, (void)code;
    probes--;
}

/* The fabric refuses posts until it is connected, and the peer ignores so short a message. */
bool peer_probe_fabric(const struct peer *peer) {
    struct bytes byte = {"", 1};
    bool posted =
        probes < peers_count() && !fabric_send(peer->fabric_address, byte, byte, on_sent, NULL);
    probes += posted;
    return posted;
}
