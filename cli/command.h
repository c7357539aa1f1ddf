/* The subcommands. Each gets the arguments from its own name on, and returns the exit status. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <stdbool.h>

enum { EXIT_USAGE = 2 };

int command_doctor(int argc, char **argv);
int command_end(int argc, char **argv);
int command_get(int argc, char **argv);
int command_inspect(int argc, char **argv);
int command_keygen(int argc, char **argv);
int command_metrics(int argc, char **argv);
int command_ping(int argc, char **argv);
int command_put(int argc, char **argv);
int command_rm(int argc, char **argv);
int command_run(int argc, char **argv);
int command_top(int argc, char **argv);

/* Says what is wrong with the command line and where to find help, and exits with EXIT_USAGE. */
__attribute__((format(printf, 1, 2))) _Noreturn void usage_error(const char *format, ...);

/* The next of getopt_long's options, or -1. It answers --help and refuses unknown options. */
struct option;
int next_option(int argc, char **argv, const char *letters, const struct option *options);

/* Reads the options of a command whose only one is --json. */
bool wants_json(int argc, char **argv);

#define HELP_OPTION                                                                                \
    { "help", no_argument, NULL, 'h' }

#endif
