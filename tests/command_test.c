/* slotcomm's help, keygen, status and slots. */
#include "tests/harness.h"

#include <jansson.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static json_t *json_of(const char *topic) {
    struct outcome outcome = EXITS(0, "slotcomm", topic, "--json");
    json_t *document = json_loads(outcome.output, 0, NULL);
    CHECK(document != NULL);
    return document;
}

SCENARIO(command, help_and_version_go_to_stdout) {
    SAYS(EXITS(0, "slotcomm", "--help"), output, "slotcomm keygen FILE");
    SAYS(EXITS(0, "slotcomm", "run", "--help"), output, "--keep-going");
    SAYS(EXITS(0, "slotcomm", "--version"), output, SLOTCOMM_VERSION);
}

SCENARIO(command, a_wrong_command_line_is_explained) {
    SAYS(EXITS(2, "slotcomm"), errors, "--help");
    SAYS(EXITS(2, "slotcomm", "dance"), errors, "dance");
    SAYS(EXITS(2, "slotcomm", "status", "--yaml"), errors, "--yaml");
    SAYS(EXITS(2, "slotcomm", "slots", "all"), errors, "all");
    SAYS(EXITS(2, "slotcomm", "keygen"), errors, "file");
    SAYS(EXITS(2, "slotcomm", "run", "true"), errors, "-n");
    SAYS(EXITS(2, "slotcomm", "run", "-n", "2"), errors, "program");
    SAYS(EXITS(2, "slotcomm", "run", "-n", "0", "true"), errors, "'0'");
    SAYS(EXITS(2, "slotcomm", "run", "-n", "2", "--nodes", "2x", "true"), errors, "'2x'");
}

SCENARIO(command, keygen_writes_a_new_secret_line_of_hex) {
    umask(0);
    EXITS(0, "slotcomm", "keygen", "first");
    EXITS(0, "slotcomm", "keygen", "second");
    char *first = file_read("first", NULL), *second = file_read("second", NULL);
    CHECK_EQUAL(strspn(first, "0123456789abcdef"), 64);
    CHECK_TEXT(first + 64, "\n");
    CHECK(strcmp(first, second) != 0);
    struct stat status;
    CHECK(stat("first", &status) == 0 && (status.st_mode & 0777) == 0600);
    free(first);
    free(second);
}

SCENARIO(command, keygen_never_overwrites) {
    file_write("key", "precious", 8);
    SAYS(EXITS(1, "slotcomm", "keygen", "key"), errors, "exists");
    SAYS(EXITS(0, "cat", "key"), output, "precious");
    SAYS(EXITS(1, "slotcomm", "keygen", "nowhere/key"), errors, "nowhere/key");
}

SCENARIO(command, status_shows_the_daemon, .nodes = 2) {
    SAYS(EXITS(0, "slotcomm", "status"), output, daemon_of(me.node)->address);
    json_t *status = json_of("status");
    CHECK_EQUAL(json_integer_value(json_object_get(status, "pid")), daemon_of(me.node)->pid);
    json_decref(status);
}

SCENARIO(command, status_fails_without_a_daemon_or_a_place_to_write) {
    SAYS(EXITS(1, "sh", "-c", "slotcomm status >/dev/full"), errors, "cannot");
    setenv("SLOTCOMM_SOCKET", "nobody-listens", true);
    SAYS(EXITS(1, "slotcomm", "status"), errors, "nobody-listens");
}

SCENARIO(command, slots_has_human_units_and_exact_json, .own_daemons = true, .unjoined = true) {
    SAYS(EXITS(0, "slotcomm", "slots", "--json"), output, "[]");
    new_slot(3 * MIB / 2);
    SAYS(EXITS(0, "slotcomm", "slots"), output, "SIZE");
    SAYS(EXITS(0, "slotcomm", "slots"), output, "1.5 MiB");
    json_t *slots = json_of("slots"), *slot = json_array_get(slots, 0);
    CHECK_EQUAL(json_integer_value(json_object_get(slot, "size")), 3 * MIB / 2);
    CHECK_EQUAL(json_integer_value(json_object_get(slot, "pid")), getpid());
    json_decref(slots);
}

SCENARIO(command, unprintable_text_is_escaped) {
    struct daemon daemon = daemon_at(me.directory, "a\033[2J\n\"\xffz");
    daemons_start(&daemon, 1);
    setenv("SLOTCOMM_SOCKET", daemon.socket, true);
    SAYS(EXITS(0, "slotcomm", "status"), output, "a\\x1b[2J\\x0a\"\\xffz");
    json_t *status = json_of("status");
    CHECK_CONTAINS(json_string_value(json_object_get(status, "socket")), "a\033[2J\n\"\\xffz");
    json_decref(status);
    CHECK(daemons_stop(&daemon, 1));
}
