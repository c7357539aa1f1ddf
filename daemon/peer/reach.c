#include "daemon/peer/reach.h"

#include "daemon/config.h"
#include "daemon/memory/grant.h"
#include "daemon/peer/key.h"
#include "daemon/peer/peer.h"
#include <utlist.h>

/* Each takes a descriptor until it is answered or given up. */
enum { MOST_CALLS_OF_A_USER = 256 };

/* To an address for which no daemon has vouched. */
struct call {
    struct call *prev, *next;
    struct address address;
    uint32_t uid;
};

static struct call *calls;
static bool has_picked_port;

static void stamp(struct secret *secret) {
    key_stamp(&store->address, secret);
}

void reach_open(bool port_was_picked) {
    has_picked_port = port_was_picked;
    grants_stamp_with(stamp);
}

static size_t calls_under_way(uint32_t uid) {
    size_t count = 0;
    struct call *call, *next;
    DL_FOREACH_SAFE (calls, call, next) {
        const struct peer *peer = peer_find(&call->address);
        if (peer && peer->state == PEER_DIALLING) {
            count += call->uid == uid;
            continue;
        }
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a lone element has no next
        DL_DELETE(calls, call);
        free(call);
    }
    return count;
}

static int begin_call(const struct address *address, uint32_t uid) {
    if (calls_under_way(uid) == MOST_CALLS_OF_A_USER)
        return fail(SLOTCOMM_ELIMIT,
                    "this user is waiting for %d addresses to answer, which is the limit; check "
                    "the addresses, and try again",
                    MOST_CALLS_OF_A_USER);
    struct call *call = NEW(struct call);
    *call = (struct call){.address = *address, .uid = uid};
    DL_APPEND(calls, call);
    return 0;
}

static bool needs_no_call(const struct address *address) {
    return !config.listen || address_equal(address, &store->address) || peer_find(address);
}

static bool has_usual_port(const struct address *address) {
    return config.peer_ports == PEER_PORTS_ANY || address_port(address) == DEFAULT_PORT ||
           address_port(address) == address_port(&store->address);
}

/* The usual port needs no stamp, so tokens outlast a change of the key there. */
int reach_token(const struct token *token, uint32_t uid) {
    if (needs_no_call(&token->owner) || key_has_stamped(&token->owner, &token->secret))
        return 0;
    if (has_usual_port(&token->owner))
        return begin_call(&token->owner, uid);
    return fail(SLOTCOMM_EAUTH,
                "the token names %s, but is damaged or was made under another cluster key; get a "
                "new one from the owner, and give every daemon the same --key-file",
                address_format(&token->owner).text);
}

int reach_address(const struct address *address, uint32_t uid) {
    if (needs_no_call(address))
        return 0;
    /* Those two could start a daemon like this one anyway. And where the system has picked this
     * daemon's port, it has picked those of the others. */
    if (has_usual_port(address) || uid == 0 || uid == geteuid() ||
        (has_picked_port && address_port(address) >= IPPORT_RESERVED))
        return begin_call(address, uid);
    return fail(SLOTCOMM_EPERM,
                "the daemon does not call %s, because its own port is %u; check the port, or set "
                "peer-ports = any in slotcommd.conf",
                address_format(address).text, address_port(&store->address));
}
