#include "daemon/peer/interface.h"

#include "daemon/amount.h"
#include "proto/error.h"
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

/* Which of the node's addresses will do. */
struct wish {
    const char *name; /* of the interface; NULL for any */
    struct address subnet;
    unsigned bits; /* that must agree with `subnet` */
    int family;    /* the preferred one */
    bool any_family;
};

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

static bool is_bridge(const char *interface) {
    struct ethtool_drvinfo about = {.cmd = ETHTOOL_GDRVINFO};
    struct ifreq request = {.ifr_data = (void *)&about};
    (void)snprintf(request.ifr_name, sizeof request.ifr_name, "%s", interface);
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    bool known = ioctl(fd, SIOCETHTOOL, &request) == 0;
    close(fd);
    return known && strcmp(about.driver, "bridge") == 0;
}

static bool suits(const struct ifaddrs *interface, const struct wish *wish) {
    const struct sockaddr_in6 *v6 = (const void *)interface->ifa_addr;
    if (!v6 || !(interface->ifa_flags & IFF_UP) ||
        (wish->name && strcmp(wish->name, interface->ifa_name) != 0))
        return false;
    if (v6->sin6_family != AF_INET &&
        (v6->sin6_family != AF_INET6 || !wish->any_family || IN6_IS_ADDR_LINKLOCAL(&v6->sin6_addr)))
        return false;
    struct address address = address_from_socket(interface->ifa_addr);
    return address_common_bits(&address, &wish->subnet) >= wish->bits;
}

/* Higher is better. A bridge that leads only to containers can have a carrier, and a cluster's
 * network need not have the default route. */
static int merit(const struct ifaddrs *interface, int family) {
    return 1 + (interface->ifa_addr->sa_family == family) + 2 * !is_bridge(interface->ifa_name) +
           4 * !(interface->ifa_flags & IFF_LOOPBACK) + 8 * !!(interface->ifa_flags & IFF_RUNNING) +
           16 * carries_default_route(interface->ifa_name);
}

static int choose(const struct wish *wish, const char *listen, struct address *out) {
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces))
        return fail_system("list the network interfaces");
    int best = 0;
    for (const struct ifaddrs *interface = interfaces; interface; interface = interface->ifa_next) {
        int score = suits(interface, wish) ? merit(interface, wish->family) : 0;
        if (score > best)
            *out = address_from_socket(interface->ifa_addr);
        best = MAX(best, score);
    }
    freeifaddrs(interfaces);
    return best ? 0
                : fail(SLOTCOMM_EINVAL,
                       "no interface that is up has an address for listen = %s; `ip address` "
                       "lists them",
                       listen);
}

static struct wish wish_like(const struct address *address) {
    int family = address_is_v4(address) ? AF_INET : AF_INET6;
    return (struct wish){.subnet = *address, .family = family, .any_family = family == AF_INET6};
}

static int choose_in_subnet(char *subnet, const char *listen, struct address *out) {
    char *slash = strchr(subnet, '/');
    uint64_t bits;
    *slash = '\0';
    int code = address_lookup(subnet, out);
    if (code)
        return code;
    struct wish wish = wish_like(out);
    unsigned most = wish.family == AF_INET ? 32 : 128;
    if (!amount_parse(slash + 1, false, 0, &bits) || bits > most)
        return fail(SLOTCOMM_EINVAL, "\"%s\" is no subnet; write one such as 10.0.0.0/16", listen);
    wish.bits = (unsigned)bits + 128 - most;
    return choose(&wish, listen, out);
}

int interface_resolve(const char *listen, uint16_t port, struct address *bound,
                      struct address *told) {
    struct host_and_port parts = {.port = port};
    int code = address_split(listen, &parts);
    if (code)
        return code;
    if (strchr(parts.host, '/'))
        code = choose_in_subnet(parts.host, listen, bound);
    else if (if_nametoindex(parts.host))
        code = choose(&(struct wish){parts.host, .family = AF_INET, .any_family = true}, listen,
                      bound);
    else if ((code = address_lookup(parts.host, bound)))
        error_set("listen = %s names no interface; %s", listen, error_sentence());
    if (code)
        return code;
    *told = *bound;
    struct wish wish = wish_like(bound);
    if (address_is_wildcard(bound))
        code = choose(&wish, listen, told);
    address_set_port(bound, parts.port);
    address_set_port(told, parts.port);
    return code;
}
