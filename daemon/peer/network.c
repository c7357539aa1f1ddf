#include "daemon/peer/network.h"

#include "daemon/config.h"
#include "daemon/fabric/fabric.h"
#include "daemon/keeper.h"
#include "daemon/peer/group.h"
#include "daemon/peer/handshake.h"
#include "daemon/peer/interface.h"
#include "daemon/peer/key.h"
#include "daemon/peer/reach.h"
#include "daemon/peer/stream.h"
#include <fcntl.h>

enum { DEFAULT_FABRIC_PORT = 7118 };

static struct acceptor *acceptor;

/* systemd keeps the port open between runs, so that callers wait instead of being refused. */
static bool resume_listening(struct address *wanted) {
    union socket_address bound;
    int fd = keeper_take(&store->listener_tag);
    if (fd < 0 || getsockname(fd, &bound.any, &(socklen_t){sizeof bound}))
        return false;
    struct address kept = address_from_socket(&bound.any);
    if (!address_port(wanted) && memcmp(wanted->ip, kept.ip, sizeof kept.ip) == 0)
        *wanted = kept;
    if (address_equal(wanted, &kept) && !listen(fd, SOMAXCONN) && !fcntl(fd, F_SETFL, O_NONBLOCK)) {
        acceptor = acceptor_open(fd, handshake_accept);
        return true;
    }
    shutdown(fd, SHUT_RDWR); /* frees the port before systemd has closed its copy */
    keeper_drop(&store->listener_tag);
    close(fd);
    return false;
}

/* Sets the port that it was given. */
static int listen_at(struct address *wanted) {
    if (resume_listening(wanted))
        return 0;
    union socket_address bound;
    socklen_t size = address_to_socket(wanted, &bound);
    int fd = socket(bound.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return fail_system("open a socket");
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(fd, &bound.any, size) || listen(fd, SOMAXCONN) || getsockname(fd, &bound.any, &size)) {
        error_set("cannot listen on %s: %s; give --listen an address of this node and a free port",
                  address_format(wanted).text, strerrordesc_np(errno));
        close(fd);
        return SLOTCOMM_ESYSTEM;
    }
    acceptor = acceptor_open(fd, handshake_accept);
    keeper_keep(fd, &store->listener_tag);
    *wanted = address_from_socket(&bound.any);
    return 0;
}

/* Daemons that share a host differ in their link's port, so only the usual one fixes the other. */
static int open_fabric(void) {
    struct address address = store->address;
    uint16_t automatic = address_port(&address) == DEFAULT_PORT ? DEFAULT_FABRIC_PORT : 0;
    address_set_port(&address, config.fabric_port == PORT_AUTOMATIC ? automatic
                                                                    : (uint16_t)config.fabric_port);
    return fabric_open(config.provider, &address, stream_take_message);
}

int network_use_keys(char *const files[MAX_KEYS]) {
    return config.listen ? keys_load(files) : 0;
}

static int prepare(struct address *bound, struct address *told) {
    return keys_load(config.key_files)
               ?: interface_resolve(config.listen, (uint16_t)config.port, bound, told);
}

int network_check(void) {
    struct address bound, told;
    return config.listen ? prepare(&bound, &told) : 0;
}

int network_open(void) {
    peers_open();
    store->address = (struct address){0};
    if (!config.listen)
        return 0;
    struct address bound;
    int code = prepare(&bound, &store->address);
    if (code)
        return code;
    reach_open(!address_port(&bound));
    if ((code = listen_at(&bound)))
        return code;
    address_set_port(&store->address, address_port(&bound));
    code = open_fabric();
    if (!code)
        log_info("listening on %s, with the provider %s", address_format(&store->address).text,
                 fabric_provider());
    return code;
}

void network_stop_accepting(void) {
    acceptor_close(acceptor);
    handshakes_close();
}

void network_close(void) {
    network_stop_accepting();
    peers_close();
    groups_close();
}
