/* Connecting, closing, and what a failed call says. */
#include "tests/harness.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static int connect_to(const char *socket) {
    slotcomm_connect_options options = SLOTCOMM_CONNECT_OPTIONS(.socket = socket);
    slotcomm_session *session = NULL;
    int result = slotcomm_connect(&options, &session);
    slotcomm_close(session);
    return result;
}

SCENARIO(session, no_daemon_is_an_error_that_names_the_socket_and_the_remedy) {
    FAILS_SAYING(connect_to("nobody-listens"), SLOTCOMM_ENODAEMON, "nobody-listens");
    CHECK_CONTAINS(slotcomm_last_error(), "slotcommd");
}

SCENARIO(session, the_socket_of_a_dead_daemon_counts_as_no_daemon, .own_daemons = true) {
    kill_daemon(0);
    FAILS(connect_to(daemon_of(0)->socket), SLOTCOMM_ENODAEMON);
}

SCENARIO(session, a_socket_path_that_is_too_long_is_refused) {
    char path[300] = {0};
    memset(path, 'a', sizeof path - 1);
    FAILS(connect_to(path), SLOTCOMM_EINVAL);
}

SCENARIO(session, the_option_comes_before_the_variable) {
    setenv("SLOTCOMM_SOCKET", "nobody-listens", true);
    OK(connect_to(daemon_of(0)->socket));
    FAILS_SAYING(connect_to(NULL), SLOTCOMM_ENODAEMON, "nobody-listens");
}

SCENARIO(session, without_the_variable_the_users_own_socket_is_found) {
    struct daemon own = daemon_at(me.directory, "slotcommd.sock");
    daemons_start(&own, 1);
    close_session();
    unsetenv("SLOTCOMM_SOCKET");
    setenv("XDG_RUNTIME_DIR", me.directory, true);
    OK(slotcomm_connect(NULL, &me.session));
    CHECK_EQUAL(status_number("pid"), own.pid);
    CHECK(daemons_stop(&own, 1));
}

SCENARIO(session, options_of_an_older_or_newer_header_are_understood) {
    struct {
        slotcomm_connect_options known;
        uint64_t added_later;
    } newer = {.known.struct_size = sizeof newer};
    slotcomm_connect_options older = {.struct_size = offsetof(slotcomm_connect_options, socket),
                                      .socket = "beyond the end of the older struct"};
    slotcomm_session *first, *second;
    OK(slotcomm_connect(&newer.known, &first));
    OK(slotcomm_connect(&older, &second));
    slotcomm_close(first);
    slotcomm_close(second);
}

SCENARIO(session, null_is_ignored_where_a_handle_ends) {
    slotcomm_close(NULL);
    slotcomm_table_free(NULL);
    OK(slotcomm_leave(NULL));
    OK(slotcomm_release(NULL));
}

SCENARIO(session, null_is_refused_where_something_is_needed) {
    slotcomm_slot *slot = new_slot(8), *out;
    slotcomm_token token = token_of(slot, SLOTCOMM_READ);
    slotcomm_group *group;
    FAILS(slotcomm_connect(NULL, NULL), SLOTCOMM_EINVAL);
    FAILS(slotcomm_join(NULL, NULL, &group), SLOTCOMM_EINVAL);
    FAILS(slotcomm_alloc(NULL, 8, NULL, &out), SLOTCOMM_EINVAL);
    FAILS(slotcomm_alloc(me.session, 8, NULL, NULL), SLOTCOMM_EINVAL);
    FAILS(slotcomm_wrap(me.session, NULL, 8, &out), SLOTCOMM_EINVAL);
    FAILS(slotcomm_promote(NULL, SLOTCOMM_READ, &token), SLOTCOMM_EINVAL);
    FAILS(slotcomm_import(me.session, NULL, &out), SLOTCOMM_EINVAL);
    FAILS(slotcomm_memcpy(NULL, 0, slot, 0, 1), SLOTCOMM_EINVAL);
    FAILS(slotcomm_memcpy(slot, 0, NULL, 0, 1), SLOTCOMM_EINVAL);
    FAILS(slotcomm_put(NULL, 0, "x", 1), SLOTCOMM_EINVAL);
    FAILS(slotcomm_put(slot, 0, NULL, 1), SLOTCOMM_EINVAL);
    FAILS(slotcomm_get(NULL, slot, 0, 1), SLOTCOMM_EINVAL);
    FAILS(slotcomm_flush(NULL), SLOTCOMM_EINVAL);
    FAILS(slotcomm_fence(NULL, 0), SLOTCOMM_EINVAL);
    FAILS(slotcomm_exchange(me.group, 0, NULL, 1), SLOTCOMM_EINVAL);
}

static void fail_otherwise(int thread, void *unused) {
    (void)thread, (void)unused;
    FAILS_SAYING(connect_to("second-socket"), SLOTCOMM_ENODAEMON, "second-socket");
}

SCENARIO(session, a_sentence_outlasts_successes_and_other_threads_errors) {
    FAILS(connect_to("first-socket"), SLOTCOMM_ENODAEMON);
    in_threads(1, fail_otherwise, NULL);
    write_word(new_slot(8), 0, 1);
    CHECK_CONTAINS(slotcomm_last_error(), "first-socket");
}

SCENARIO(session, closing_returns_every_descriptor) {
    close_session();
    int before = process_descriptors(getpid());
    OK(slotcomm_connect(NULL, &me.session));
    OK(slotcomm_join(me.session, NULL, &me.group));
    write_word(imported(token_of(new_slot(8 * MIB), SLOTCOMM_READ_WRITE)), 0, 1);
    exchange_new_slots(0, 64);
    close_session();
    CHECK_EQUAL(process_descriptors(getpid()), before);
}

BEHAVIOUR(session, the_library_sets_no_signal_handler, .ranks = 2) {
    write_word(share(1, 64, SLOTCOMM_READ_WRITE), 0, 1);
    OK(slotcomm_fence(me.group, 0));
    static const int signals[] = {SIGINT, SIGTERM, SIGCHLD, SIGALRM, SIGUSR1, SIGUSR2, SIGIO};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction action;
        CHECK(sigaction(signals[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL);
    }
}

BEHAVIOUR(session, closing_completes_the_transfers, .ranks = 2) {
    slotcomm_slot *target = share(1, 8 * MIB, SLOTCOMM_READ_WRITE);
    if (me.rank == 0) {
        OK(slotcomm_memcpy(target, 0, patterned_slot(8 * MIB, 1), 0, 8 * MIB));
        close_session();
    }
    meet();
    if (me.rank == 1)
        CHECK(pattern_holds(bytes_of(target), 8 * MIB, 1));
}

BEHAVIOUR(session, closing_makes_the_handles_of_others_stale, .ranks = 2) {
    slotcomm_slot *slot = share(1, 64, SLOTCOMM_READ_WRITE);
    if (me.rank == 1)
        close_session();
    meet();
    if (me.rank == 0)
        FAILS(try_write(slot), SLOTCOMM_ESTALE);
}

SCENARIO(session, slots_of_two_sessions_do_not_mix) {
    slotcomm_session *other = daemon_connect(daemon_of(0));
    slotcomm_slot *own = new_slot(8), *foreign;
    OK(slotcomm_alloc(other, 8, NULL, &foreign));
    FAILS(slotcomm_memcpy(own, 0, foreign, 0, 8), SLOTCOMM_EINVAL);
    FAILS(slotcomm_exchange(me.group, 0, &(slotcomm_offer){.slot = foreign}, 1), SLOTCOMM_EINVAL);
    slotcomm_close(other);
}
