/* What the daemon was asked to be. */
#pragma once

#include "proto/address.h"
#include <limits.h>

enum small_ops { SMALL_OPS_AUTOMATIC, SMALL_OPS_LINK, SMALL_OPS_FABRIC };

struct config {
    char socket[PATH_MAX];
    const char *listen; /* NULL: serve this node only */
    const char *key_file;
    const char *provider; /* NULL: the fastest that works */
    enum small_ops small_ops;
};

extern struct config config;

/* Fills `config` from the command line. Exits after --help and --version. */
int config_parse(int argc, char **argv);
