/* Where daemons are found: a numeric network address, or a default Unix socket. */
#pragma once

#include "proto/basics.h"
#include <netdb.h>
#include <netinet/in.h>
#include <sys/un.h>

#define SYSTEM_SOCKET "/run/slotcomm/slotcommd.sock"

/* IPv4 is stored in its IPv6-mapped form. All zero stands for a daemon that does not listen. */
struct address {
    uint8_t ip[16];
    uint8_t port[2]; /* network order */
};

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* Returned by value, so that it can stand in a printf call. */
struct address_text {
    char text[INET6_ADDRSTRLEN + sizeof "[]:65535"];
};

struct host_and_port {
    char host[NI_MAXHOST];
    uint16_t port;
};

/* Takes HOST, HOST:PORT, an IPv6 address or [IPV6]:PORT. Without a port, that of `out` stays. */
int address_split(const char *text, struct host_and_port *out);
int address_lookup(const char *host, struct address *out);
/* Both in turn. */
int address_resolve(const char *text, uint16_t default_port, struct address *out);

uint16_t address_port(const struct address *address);
void address_set_port(struct address *address, uint16_t port);
/* How many of the 128 bits agree, from the first on. */
unsigned address_common_bits(const struct address *a, const struct address *b);
bool address_is_v4(const struct address *address);

struct address address_from_socket(const struct sockaddr *socket_address);
socklen_t address_to_socket(const struct address *address, union socket_address *out);
struct address_text address_host(const struct address *address);
struct address_text address_format(const struct address *address);

bool address_equal(const struct address *a, const struct address *b);
bool address_is_set(const struct address *address);
bool address_is_loopback(const struct address *address);
bool address_is_wildcard(const struct address *address);

int unix_address(const char *path, struct sockaddr_un *out);
void user_socket_path(char *path, size_t capacity);
