#include "tests/harness/settings.h"

#include "tests/harness/data.h"
#include "tests/harness/rank.h"

#include <signal.h>
#include <string.h>

void settings_write(const char *text) {
    file_write("conf", text, strlen(text));
}

struct daemon configured_daemon(const char *name, const char *settings) {
    struct daemon daemon = daemon_at(me.directory, name);
    settings_write(settings);
    daemon.program = START("slotcommd", "--socket", daemon.socket, "--config", "conf");
    CHECK_TEXT(program_read_line(&daemon.program), "ready");
    daemon_identify(&daemon);
    return daemon;
}

void signal_daemon(const struct daemon *daemon, int signal, const char *words) {
    char log[OUTPUT_SIZE];
    REQUIRE(kill(daemon->pid, signal) == 0);
    EVENTUALLY((read_tail(daemon->program.errors, log), strstr(log, words)));
}

void reconfigure(const struct daemon *daemon, const char *settings, const char *words) {
    settings_write(settings);
    signal_daemon(daemon, SIGHUP, words);
}
