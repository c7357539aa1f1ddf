/* Daemons with a configuration file, which is "conf" in the test's directory. */
#ifndef TESTS_HARNESS_SETTINGS_H
#define TESTS_HARNESS_SETTINGS_H

#include "tests/harness/daemon.h"

void settings_write(const char *text);

/* Returns once it serves, on the socket `name` in the test's directory. */
struct daemon configured_daemon(const char *name, const char *settings);

/* Both wait until the daemon's log has the words. */
void signal_daemon(const struct daemon *daemon, int signal, const char *words);
void reconfigure(const struct daemon *daemon, const char *settings, const char *words);

#endif
