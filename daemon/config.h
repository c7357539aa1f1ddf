/* What the daemon was asked to be: defaults, then its file, then its command line. */
#pragma once

#include "daemon/log.h"
#include "daemon/resource.h"
#include "proto/address.h"

#define SYSTEM_CONFIG "/etc/slotcomm/slotcommd.conf"

enum small_ops { SMALL_OPS_AUTOMATIC, SMALL_OPS_LINK, SMALL_OPS_FABRIC };
enum peer_ports { PEER_PORTS_USUAL, PEER_PORTS_ANY };
enum assist { ASSIST_AUTOMATIC, ASSIST_ALWAYS, ASSIST_NEVER };
enum { PORT_AUTOMATIC = UINT16_MAX + 1, MAX_KEYS = 2 };

struct config {
    char *socket;
    char *listen; /* NULL: serve this node only */
    uint64_t port, fabric_port;
    char *key_files[MAX_KEYS]; /* the second may be NULL */
    char *provider;            /* NULL: the fastest that works */
    uint64_t small_ops;        /* an enum small_ops */
    uint64_t peer_ports;       /* an enum peer_ports */
    uint64_t assist;           /* an enum assist */
    uint64_t peer_timeout_ms;
    uint64_t log_level; /* an enum log_level */
    uint64_t limits[SCOPE_COUNT][RESOURCE_COUNT];
};

extern struct config config;

/* Fills `config`. Exits after --help and --version. */
int config_parse(int argc, char **argv, bool *only_check);

/* Reads the file again for its limits, log level and keys, which `use_keys` must accept. After an
 * error nothing has changed. */
int config_reload(int (*use_keys)(char *const files[MAX_KEYS]));

/* The file that is read, or NULL. */
const char *config_path(void);
