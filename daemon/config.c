#include "daemon/config.h"

#include "proto/error.h"
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct config config;

static const char USAGE[] =
    "Usage: slotcommd [OPTION...]\n"
    "Owns this node's slots and fabric endpoint. Prints \"ready\" once it serves.\n"
    "\n"
    "  --socket PATH            where programs connect (default: the user's own socket;\n"
    "                           for root, " SYSTEM_SOCKET ")\n"
    "  --listen HOST[:PORT]     serve other nodes too (default port 7117; 0 picks a free one)\n"
    "  --key-file FILE          the cluster key, from `slotcomm keygen`; needed with --listen\n"
    "  --provider NAME          the libfabric provider (default: verbs if it works, else tcp)\n"
    "  --small-ops link|fabric  what carries small operations (default: the daemons' own\n"
    "                           TCP link with the tcp provider, else the fabric)\n"
    "  --help, --version\n";

static const struct option OPTIONS[] = {
    {"socket", required_argument, NULL, 's'},    {"listen", required_argument, NULL, 'l'},
    {"key-file", required_argument, NULL, 'k'},  {"provider", required_argument, NULL, 'p'},
    {"small-ops", required_argument, NULL, 'o'}, {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'v'},         {0},
};

static int set_option(int option, const char *word) {
    switch (option) {
    case 's':
        (void)snprintf(config.socket, sizeof config.socket, "%s", optarg);
        return 0;
    case 'l':
        config.listen = optarg;
        return 0;
    case 'k':
        config.key_file = optarg;
        return 0;
    case 'p':
        config.provider = optarg;
        return 0;
    case 'o':
        if (strcmp(optarg, "link") != 0 && strcmp(optarg, "fabric") != 0)
            return fail(SLOTCOMM_EINVAL, "--small-ops takes link or fabric, not \"%s\"", optarg);
        config.small_ops = optarg[0] == 'l' ? SMALL_OPS_LINK : SMALL_OPS_FABRIC;
        return 0;
    case 'h':
    case 'v':
        exit(fputs(option == 'h' ? USAGE : "slotcommd " SLOTCOMM_VERSION "\n", stdout) < 0);
    case ':':
        return fail(SLOTCOMM_EINVAL, "%s needs a value; see slotcommd --help", word);
    default:
        return fail(SLOTCOMM_EINVAL, "unknown option %s; see slotcommd --help", word);
    }
}

int config_parse(int argc, char **argv) {
    if (geteuid() == 0)
        (void)snprintf(config.socket, sizeof config.socket, SYSTEM_SOCKET);
    else
        user_socket_path(config.socket, sizeof config.socket);
    for (int option; (option = getopt_long(argc, argv, ":h", OPTIONS, NULL)) != -1;) {
        int code = set_option(option, argv[optind - 1]);
        if (code)
            return code;
    }
    if (optind < argc)
        return fail(SLOTCOMM_EINVAL, "unexpected \"%s\"; see slotcommd --help", argv[optind]);
    if (config.listen && !config.key_file)
        return fail(SLOTCOMM_EINVAL, "--listen needs --key-file; make a key with `slotcomm keygen "
                                     "FILE` and copy it to every node");
    return 0;
}
