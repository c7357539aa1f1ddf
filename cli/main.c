/* The slotcomm command: its help, and the choice of a subcommand. */
#include "command.h"

#include <err.h>
#include <getopt.h>
#include <locale.h>
#include <slotcomm.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *arguments;
    const char *help;
} commands[] = {
    {"run", command_run, "-n RANKS [--nodes COUNT] [--keep-going] PROGRAM [ARGUMENT...]",
     "Start RANKS copies of PROGRAM as one group, on the running daemon or a private one.\n"
     "      --nodes COUNT  spread the ranks over COUNT private daemons that talk on loopback\n"
     "      --keep-going   when a rank fails, let the others run for as long as they like"},
    {"put", command_put, "[--group GROUP | --everyone] [--writable] NAME FILE",
     "Store FILE, or - for the input, as a persistent slot, in place of any of that name.\n"
     "      --group, --everyone  let a Unix group or all users read it; with --writable, write it"},
    {"get", command_get, "[--user USER] [HOST/]NAME [FILE]",
     "Write a named slot, USER's, else yours, else root's, to FILE or the output."},
    {"rm", command_rm, "[--user USER] NAME...",
     "Remove names, and the persistent slots behind them."},
    {"names", command_inspect, "[--json]", "List your named slots; root sees everyone's."},
    {"status", command_inspect, "[--json]", "Show the state of this node's daemon."},
    {"slots", command_inspect, "[--json]", "List your slots on this node; root sees everyone's."},
    {"sessions", command_inspect, "[--json]", "List your connected processes and what they hold."},
    {"groups", command_inspect, "[--json]", "List your groups that have a rank on this node."},
    {"locks", command_inspect, "[--json]",
     "List who holds and who awaits locks on this node's slots."},
    {"waits", command_inspect, "[--json]",
     "Show who sleeps in which call for whom, and who holds them up."},
    {"top", command_top, "[--json]", "Show the transfers a second of each session and peer."},
    {"ping", command_ping, "[--json] HOST", "Measure the latency and bandwidth to another node."},
    {"end", command_end, "SESSION", "End a session of yours, as if it had died; root can end any."},
    {"peers", command_inspect, "[--json]", "List the daemons that this node's is linked to."},
    {"quotas", command_inspect, "[--json]", "Show your use and the node's, beside the limits."},
    {"metrics", command_metrics, "", "Print the daemon's figures in Prometheus's text format."},
    {"doctor", command_doctor, "[--json] [HOST...]",
     "Check the daemon, its provider, key and limits, and the way to each HOST; say how to fix."},
    {"keygen", command_keygen, "FILE", "Write a new cluster key, for slotcommd --key-file."},
};
enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

static const struct command *find_command(const char *name) {
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(commands[i].name, name) == 0)
            return &commands[i];
    usage_error("there is no command '%s'", name);
}

static void describe(const struct command *command) {
    printf("  slotcomm %s %s\n      %s\n", command->name, command->arguments, command->help);
}

static void print_help(void) {
    puts("Usage:");
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        describe(&commands[i]);
    puts("  slotcomm --help | --version\n\n"
         "The daemon is the one at $SLOTCOMM_SOCKET, else your own, else the system's.");
}

void usage_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vwarnx(format, arguments);
    va_end(arguments);
    fputs("Try 'slotcomm --help'.\n", stderr);
    exit(EXIT_USAGE);
}

int next_option(int argc, char **argv, const char *letters, const struct option *options) {
    opterr = 0;
    int option = getopt_long(argc, argv, letters, options, NULL);
    if (option == '?')
        usage_error("%s: option '%s' is unknown or lacks its value", argv[0], argv[optind - 1]);
    if (option == 'h') {
        puts("Usage:");
        describe(find_command(argv[0]));
        exit(EXIT_SUCCESS);
    }
    return option;
}

bool wants_json(int argc, char **argv) {
    static const struct option options[] = {{"json", no_argument, NULL, 'j'}, HELP_OPTION, {0}};
    bool json = false;
    while (next_option(argc, argv, "h", options) == 'j')
        json = true;
    return json;
}

int main(int argc, char **argv) {
    setlocale(LC_CTYPE, "");
    if (argc < 2)
        usage_error("name a command");

    int status = EXIT_SUCCESS;
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
        print_help();
    else if (strcmp(argv[1], "--version") == 0)
        puts("slotcomm " SLOTCOMM_VERSION);
    else
        status = find_command(argv[1])->run(argc - 1, argv + 1);

    if (fflush(stdout) != 0 || ferror(stdout))
        err(EXIT_FAILURE, "cannot write the output");
    return status;
}
