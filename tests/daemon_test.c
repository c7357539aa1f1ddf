/* Starting and ending slotcommd. */
#include "tests/harness.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define REFUSES(words, ...) check_refusal(HERE, RUN("slotcommd", __VA_ARGS__), words)

static void check_refusal(struct place place, struct outcome outcome, const char *words) {
    if (outcome.status == 0 || outcome.status >= SIGNALLED || *outcome.output)
        check_fail(place, "the daemon did not refuse: status %d", outcome.status);
    check_contains(place, "its complaint", outcome.errors, words);
}

SCENARIO(daemon, a_signal_ends_it_cleanly_under_a_client) {
    static const int signals[] = {SIGTERM, SIGINT};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct daemon daemon = daemon_at(me.directory, "socket");
        daemons_start(&daemon, 1);
        slotcomm_session *session = daemon_connect(&daemon);
        slotcomm_slot *slot;
        size_t size = i ? 2 * MIB : 8;
        OK(slotcomm_alloc(session, size, NULL, &slot));
        pattern_fill(bytes_of(slot), size, 1);
        kill(daemon.pid, signals[i]);
        struct outcome outcome = outcome_check(HERE, program_finish(daemon.program), 0);
        CHECK_TEXT(outcome.output, "");
        CHECK(access("socket", F_OK) != 0);
        FAILS(slotcomm_fence_slot(slot, 0, 1), SLOTCOMM_ENODAEMON);
        CHECK(pattern_holds(bytes_of(slot), size, 1));
        slotcomm_close(session);
    }
}

SCENARIO(daemon, a_live_socket_is_not_taken_over, .own_daemons = true) {
    REFUSES(daemon_of(0)->socket, "--socket", daemon_of(0)->socket);
    slotcomm_close(daemon_connect(daemon_of(0)));
}

SCENARIO(daemon, a_file_in_the_sockets_place_is_left_alone) {
    file_write("precious", "data", 4);
    REFUSES("precious", "--socket", "precious");
    char *kept = file_read("precious", NULL);
    CHECK_TEXT(kept, "data");
    free(kept);
}

SCENARIO(daemon, listening_needs_a_sound_and_secret_key) {
    REFUSES("--key-file", "--socket", "socket", "--listen", "127.0.0.1:0");
    REFUSES("key", "--socket", "socket", "--listen", "127.0.0.1:0", "--key-file", "key");
    EXITS(0, "slotcomm", "keygen", "key");
    CHECK(chmod("key", 0644) == 0);
    REFUSES("chmod", "--socket", "socket", "--listen", "127.0.0.1:0", "--key-file", "key");
    CHECK(chmod("key", 0600) == 0 && truncate("key", 20) == 0);
    REFUSES("keygen", "--socket", "socket", "--listen", "127.0.0.1:0", "--key-file", "key");
    CHECK(access("socket", F_OK) != 0);
}

SCENARIO(daemon, a_taken_port_and_an_unknown_provider_are_named, .nodes = 2) {
    const char *taken = daemon_of(0)->address;
    EXITS(0, "slotcomm", "keygen", "key");
    REFUSES(taken, "--socket", "socket", "--listen", taken, "--key-file", "key");
    REFUSES("pigeon", "--socket", "socket", "--listen", "127.0.0.1:0", "--key-file", "key",
            "--provider", "pigeon");
}

SCENARIO(daemon, an_unknown_option_is_named) {
    REFUSES("--colour", "--socket", "socket", "--colour");
}

SCENARIO(daemon, it_falls_asleep_when_the_work_is_done, .ranks = 2, .nodes = 2,
         .own_daemons = true) {
    slotcomm_slot *slot = share(1, MIB, SLOTCOMM_READ_WRITE);
    OK(slotcomm_memcpy(slot, 0, new_slot(MIB), 0, MIB));
    OK(slotcomm_fence(me.group, 0));
    EVENTUALLY(process_state(daemon_of(me.node)->pid) == 'S');
}
