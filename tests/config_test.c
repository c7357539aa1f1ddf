/* The daemon's settings: their file, their reloading, its addresses and keys, and systemd. */
#include "tests/harness.h"
#include "tests/harness/settings.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define CHECKS(status, text)                                                                       \
    (settings_write(text), EXITS(status, "slotcommd", "--check-config", "conf"))

SCENARIO(config, it_is_read_as_people_type_it) {
    struct outcome outcome = CHECKS(0, "\xef\xbb\xbf# limits\r\n"
                                       "Max_User_Bytes = 4G\r\n"
                                       "\tmax-node-bytes: \"1.5\u00a0GiB\" # for now\r\n"
                                       "  log-level=WARNING\r\n"
                                       "max-user-slots =");
    SAYS(outcome, output, "max-user-bytes = 4294967296\nmax-node-bytes = 1610612736\n");
    SAYS(outcome, output, "log-level = warning\n");
    SAYS(outcome, output, "max-user-slots = 1000000\n");

    char half[64];
    snprintf(half, sizeof half, "max-user-bytes = %ld\n",
             sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2);
    SAYS(EXITS(0, "slotcommd", "--check-config=conf", "--max-user-bytes", "50 %"), output, half);
}

SCENARIO(config, a_mistake_is_named_with_its_line) {
    SAYS(CHECKS(2, "\nmax-usr-byte = 1G\n"), errors,
         "conf:2: there is no setting \"max-usr-byte\"; did you mean max-user-bytes?");
    SAYS(CHECKS(2, "max-user-bytes = 1,5G\n"), errors, "conf:1: max-user-bytes cannot be \"1,5G\"");
    SAYS(CHECKS(2, "port = 1\n\nport = 2\n"), errors, "conf:3: port was set on line 1");
    SAYS(CHECKS(2, "port = 65536\n"), errors, "at most 65535");
    SAYS(CHECKS(2, "port 7117\n"), errors, "conf:1: write KEY = VALUE");
    SAYS(CHECKS(2, "# old\rport = 1\r"), errors, "conf:1: this is no line");
    SAYS(EXITS(2, "slotcommd", "--config", "absent"), errors, "cannot read absent");
}

SCENARIO(config, the_shipped_file_shows_the_defaults) {
    struct outcome defaults = CHECKS(0, "");
    struct outcome shown =
        EXITS(0, "sed", "s/^#\\([a-z]\\)/\\1/", SOURCE_DIR "/packaging/slotcommd.conf");
    CHECK_TEXT(CHECKS(0, shown.output).output, defaults.output);
}

SCENARIO(config, listen_takes_an_interface_or_a_subnet) {
    EXITS(0, "slotcomm", "keygen", "key");
    struct daemon daemon = configured_daemon("a", "key-file = key\nlisten = lo:0\n");
    CHECK_CONTAINS(daemon.address, "127.0.0.1:");
    CHECK(daemons_stop(&daemon, 1));
    daemon = configured_daemon("a", "key-file = key\nlisten = 127.0.9.9/12\nport = 0\n");
    CHECK_CONTAINS(daemon.address, "127.0.0.1:");
    CHECK(daemons_stop(&daemon, 1));
    SAYS(CHECKS(2, "key-file = key\nlisten = 127.16.0.0/12\n"), errors, "no interface");
    SAYS(CHECKS(2, "key-file = key\nlisten = 127.0.0.0/33\n"), errors, "no subnet");
}

static struct outcome doctor(const struct daemon *from, const struct daemon *to) {
    setenv("SLOTCOMM_SOCKET", from->socket, true);
    return RUN("slotcomm", "doctor", to->address);
}

#define LISTENING "listen = 127.0.0.1:0\nkey-file = "

SCENARIO(config, both_keys_work_during_a_rotation) {
    EXITS(0, "slotcomm", "keygen", "old");
    EXITS(0, "slotcomm", "keygen", "new");
    struct daemon daemons[] = {configured_daemon("dialling", LISTENING "old\n"),
                               configured_daemon("dialled", LISTENING "old\n"),
                               configured_daemon("rotating", LISTENING "new\n")};
    struct outcome refused = outcome_check(HERE, doctor(&daemons[0], &daemons[2]), 1);
    SAYS(refused, output, "another cluster key");

    reconfigure(&daemons[2], LISTENING "new\nsecond-key-file = old\n", "reloaded");
    SAYS(outcome_check(HERE, doctor(&daemons[0], &daemons[2]), 0), output, "connected to");
    SAYS(outcome_check(HERE, doctor(&daemons[2], &daemons[1]), 0), output, "two keys");
    CHECK(chmod("old", 0640) == 0);
    SAYS(outcome_check(HERE, doctor(&daemons[2], &daemons[1]), 1), output, "chmod 600");
    CHECK(daemons_stop(daemons, COUNT_OF(daemons)));
}

static int bound_socket(const char *path, int type) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int fd = socket(AF_UNIX, type, 0);
    REQUIRE(fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof address) == 0);
    return fd;
}

static void expect_notice(int notices, const char *words) {
    char notice[256] = "";
    REQUIRE(recv(notices, notice, sizeof notice - 1, 0) > 0);
    CHECK_CONTAINS(notice, words);
}

SCENARIO(config, systemd_passes_the_socket_and_hears_from_the_daemon) {
    int notices = bound_socket("notices", SOCK_DGRAM),
        listener = bound_socket("passed", SOCK_STREAM);
    REQUIRE(listen(listener, 1) == 0);
    pid_t daemon = process_fork();
    if (daemon == 0) {
        dup2(listener, 3);
        execlp("sh", "sh", "-c",
               "LISTEN_PID=$$ LISTEN_FDS=1 NOTIFY_SOCKET=$PWD/notices WATCHDOG_USEC=40000 "
               "exec slotcommd --config /dev/null --log-level error --socket passed >/dev/null",
               NULL);
        _Exit(1);
    }
    setenv("SLOTCOMM_SOCKET", "passed", true);
    EXITS(0, "slotcomm", "status");
    expect_notice(notices, "READY=1");
    expect_notice(notices, "WATCHDOG=1");
    close(notices);
    kill(daemon, SIGTERM);
    CHECK_EQUAL(process_wait(daemon), 0);
    CHECK(access("passed", F_OK) == 0);
}
