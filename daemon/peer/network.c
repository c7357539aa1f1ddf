#include "daemon/peer/network.h"

#include "daemon/config.h"
#include "daemon/fabric/fabric.h"
#include "daemon/log.h"
#include "daemon/peer/group.h"
#include "daemon/peer/handshake.h"
#include "daemon/peer/key.h"
#include "daemon/peer/stream.h"
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>

static struct acceptor *acceptor;

static bool carries_default_route(const char *interface) {
    char line[256], wanted[IF_NAMESIZE + sizeof "\t00000000\t"];
    bool found = false;
    (void)snprintf(wanted, sizeof wanted, "%s\t00000000\t", interface);
    FILE *routes = fopen("/proc/net/route", "re");
    while (routes && !found && fgets(line, sizeof line, routes))
        found = strncmp(line, wanted, strlen(wanted)) == 0;
    if (routes)
        (void)fclose(routes);
    return found;
}

/* Higher is better. A bridge that leads nowhere has no carrier and no default route. */
static int merit(const struct ifaddrs *interface, int family) {
    const struct sockaddr_in6 *v6 = (const void *)interface->ifa_addr;
    if (!v6 || !(interface->ifa_flags & IFF_UP) ||
        (v6->sin6_family != AF_INET && v6->sin6_family != family) ||
        (v6->sin6_family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&v6->sin6_addr)))
        return 0;
    return 1 + (v6->sin6_family == family) + 2 * !(interface->ifa_flags & IFF_LOOPBACK) +
           4 * !!(interface->ifa_flags & IFF_RUNNING) +
           8 * carries_default_route(interface->ifa_name);
}

/* A wildcard can be listened on, but peers need a real address. */
static int choose_own_ip(int family, struct address *address) {
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces))
        return fail_system("list the network interfaces");
    int best = 0;
    for (const struct ifaddrs *interface = interfaces; interface; interface = interface->ifa_next) {
        int score = merit(interface, family);
        if (score > best)
            memcpy(address->ip, address_from_socket(interface->ifa_addr).ip, sizeof address->ip);
        best = MAX(best, score);
    }
    freeifaddrs(interfaces);
    return best ? 0 : fail(SLOTCOMM_EINVAL, "no network interface is up; bring one up");
}

static int listen_at(const struct address *wanted) {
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
    store->address = address_from_socket(&bound.any);
    return address_is_wildcard(wanted) ? choose_own_ip(bound.any.sa_family, &store->address) : 0;
}

int network_open(void) {
    peers_open();
    if (!config.listen)
        return 0;
    struct address wanted;
    int code = key_load(config.key_file);
    code = code ?: address_resolve(config.listen, &wanted);
    code = code ?: listen_at(&wanted);
    code = code ?: fabric_open(config.provider, &store->address, stream_take_message);
    if (!code)
        log_info("listening on %s, with the provider %s", address_format(&store->address).text,
                 fabric_provider());
    return code;
}

void network_close(void) {
    acceptor_close(acceptor);
    peers_close();
    handshakes_close();
    groups_close();
}
