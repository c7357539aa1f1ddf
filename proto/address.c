#include "proto/address.h"

#include "proto/error.h"
#include <arpa/inet.h>
#include <ctype.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const uint8_t MAPPED_PREFIX[12] = {[10] = 0xff, [11] = 0xff};
static const struct address UNSET;

bool address_is_v4(const struct address *address) {
    return memcmp(address->ip, MAPPED_PREFIX, sizeof MAPPED_PREFIX) == 0;
}

/* Cuts `text` into its host and its port, which is NULL if there is none. */
static char *split_port(char *text, const char **port) {
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    char *colon = strrchr(text, ':'), *bracket = strchr(text, ']');
    *port = NULL;
    if (text[0] == '[' && bracket && (!bracket[1] || colon == bracket + 1)) {
        *port = bracket[1] ? colon + 1 : NULL;
        *bracket = '\0';
        return text + 1;
    }
    if (colon && colon == strchr(text, ':')) {
        *port = colon + 1;
        *colon = '\0';
    }
    return text;
}

int address_split(const char *text, struct host_and_port *out) {
    char copy[NI_MAXHOST], *end = NULL;
    const char *port_text;
    (void)snprintf(copy, sizeof copy, "%s", text);
    const char *host = split_port(copy, &port_text);
    unsigned long port = port_text ? strtoul(port_text, &end, 10) : out->port;
    if (!*host || port > UINT16_MAX || (port_text && (!isdigit(*port_text) || *end)))
        return fail(SLOTCOMM_EINVAL,
                    "\"%s\" is no address; write HOST or HOST:PORT, such as node1:%d", text,
                    DEFAULT_PORT);
    (void)snprintf(out->host, sizeof out->host, "%s", host);
    out->port = (uint16_t)port;
    return 0;
}

int address_lookup(const char *host, struct address *out) {
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM};
    int status = getaddrinfo(host, NULL, &hints, &found);
    if (status)
        return fail(SLOTCOMM_EINVAL, "cannot resolve the host \"%s\": %s; check its spelling", host,
                    gai_strerror(status));
    /* IPv4 first, so that all who resolve a name with both kinds of address agree. */
    const struct addrinfo *chosen = found;
    while (chosen->ai_next && chosen->ai_family != AF_INET)
        chosen = chosen->ai_next;
    *out = address_from_socket((chosen->ai_family == AF_INET ? chosen : found)->ai_addr);
    freeaddrinfo(found);
    return 0;
}

int address_resolve(const char *text, uint16_t default_port, struct address *out) {
    struct host_and_port parts = {.port = default_port};
    int code = address_split(text, &parts) ?: address_lookup(parts.host, out);
    address_set_port(out, parts.port);
    return code;
}

uint16_t address_port(const struct address *address) {
    return (uint16_t)(address->port[0] << 8 | address->port[1]);
}

void address_set_port(struct address *address, uint16_t port) {
    address->port[0] = (uint8_t)(port >> 8);
    address->port[1] = (uint8_t)port;
}

unsigned address_common_bits(const struct address *a, const struct address *b) {
    unsigned bits = 0;
    while (bits < NBBY * sizeof a->ip &&
           !((a->ip[bits / NBBY] ^ b->ip[bits / NBBY]) & 0x80 >> bits % NBBY))
        bits++;
    return bits;
}

struct address address_from_socket(const struct sockaddr *socket_address) {
    struct address address;
    if (socket_address->sa_family == AF_INET) {
        const struct sockaddr_in *v4 = (const void *)socket_address;
        memcpy(address.ip, MAPPED_PREFIX, sizeof MAPPED_PREFIX);
        memcpy(address.ip + sizeof MAPPED_PREFIX, &v4->sin_addr, sizeof v4->sin_addr);
        memcpy(address.port, &v4->sin_port, sizeof address.port);
    } else {
        const struct sockaddr_in6 *v6 = (const void *)socket_address;
        memcpy(address.ip, &v6->sin6_addr, sizeof address.ip);
        memcpy(address.port, &v6->sin6_port, sizeof address.port);
    }
    return address;
}

socklen_t address_to_socket(const struct address *address, union socket_address *out) {
    memset(out, 0, sizeof *out);
    if (address_is_v4(address)) {
        out->v4.sin_family = AF_INET;
        memcpy(&out->v4.sin_addr, address->ip + sizeof MAPPED_PREFIX, sizeof out->v4.sin_addr);
        memcpy(&out->v4.sin_port, address->port, sizeof address->port);
        return sizeof out->v4;
    }
    out->v6.sin6_family = AF_INET6;
    memcpy(&out->v6.sin6_addr, address->ip, sizeof address->ip);
    memcpy(&out->v6.sin6_port, address->port, sizeof address->port);
    return sizeof out->v6;
}

struct address_text address_host(const struct address *address) {
    struct address_text host;
    if (address_is_v4(address))
        inet_ntop(AF_INET, address->ip + sizeof MAPPED_PREFIX, host.text, sizeof host.text);
    else
        inet_ntop(AF_INET6, address->ip, host.text, sizeof host.text);
    return host;
}

struct address_text address_format(const struct address *address) {
    struct address_text whole;
    (void)snprintf(whole.text, sizeof whole.text,
                   address_is_v4(address) ? "%.45s:%u" : "[%.45s]:%u", address_host(address).text,
                   address_port(address));
    return whole;
}

bool address_equal(const struct address *a, const struct address *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

bool address_is_set(const struct address *address) {
    return !address_equal(address, &UNSET);
}

bool address_is_loopback(const struct address *address) {
    return address_is_v4(address) ? address->ip[12] == IN_LOOPBACKNET
                                  : memcmp(address->ip, &in6addr_loopback, sizeof address->ip) == 0;
}

bool address_is_wildcard(const struct address *address) {
    size_t skipped = address_is_v4(address) ? sizeof MAPPED_PREFIX : 0;
    return memcmp(address->ip + skipped, UNSET.ip, sizeof address->ip - skipped) == 0;
}

int unix_address(const char *path, struct sockaddr_un *out) {
    *out = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (!*path || strlen(path) >= sizeof out->sun_path)
        return fail(SLOTCOMM_EINVAL,
                    "the socket path \"%s\" must have 1 to %zu bytes; choose another", path,
                    sizeof out->sun_path - 1);
    memcpy(out->sun_path, path, strlen(path));
    return 0;
}

void user_socket_path(char *path, size_t capacity) {
    const char *runtime = secure_getenv("XDG_RUNTIME_DIR");
    if (runtime && *runtime)
        (void)snprintf(path, capacity, "%s/slotcommd.sock", runtime);
    else
        (void)snprintf(path, capacity, "/tmp/slotcommd-%u.sock", geteuid());
}
