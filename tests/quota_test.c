/* Limits for each user and for the node. */
#include "tests/harness.h"
#include "tests/harness/settings.h"

#include <string.h>
#include <unistd.h>

static uint64_t node_use(slotcomm_session *session, const char *resource) {
    slotcomm_table *quotas;
    OK(slotcomm_inspect(session, "quotas", &quotas));
    uint64_t use = cell_of(quotas, 0, resource)->number;
    slotcomm_table_free(quotas);
    return use;
}

SCENARIO(quota, a_refusal_explains_itself_and_a_reload_lifts_it) {
    struct daemon daemon = configured_daemon(
        "socket", "max-user-bytes = 8M\nmax-user-slots = 2\nmax-user-sessions = 2\n"
                  "max-user-mappings = 3\n");
    slotcomm_session *session = daemon_connect(&daemon), *second, *third;
    slotcomm_slot *slot;
    OK(slotcomm_alloc(session, 5 * MIB, NULL, &slot));
    FAILS_SAYING(slotcomm_alloc(session, 4 * MIB, NULL, &slot), SLOTCOMM_ENOMEM, "max-user-bytes");
    CHECK_CONTAINS(slotcomm_last_error(), "(5.0 MiB) are in use and the limit is 8388608");
    FAILS_SAYING(slotcomm_alloc(session, 2 * MIB, NULL, &slot), SLOTCOMM_ELIMIT,
                 "max-user-mappings");
    OK(slotcomm_alloc(session, 1, NULL, &slot));
    FAILS_SAYING(slotcomm_alloc(session, 1, NULL, &slot), SLOTCOMM_ELIMIT, "max-user-slots");
    slotcomm_connect_options options = SLOTCOMM_CONNECT_OPTIONS(.socket = daemon.socket);
    EVENTUALLY(node_use(session, "sessions") == 1);
    OK(slotcomm_connect(&options, &second));
    FAILS_SAYING(slotcomm_connect(&options, &third), SLOTCOMM_ELIMIT, "max-user-sessions");

    reconfigure(&daemon, "max-user-slots = 9\nlog-level = loud\n", "kept the old settings");
    FAILS(slotcomm_alloc(session, 1, NULL, &slot), SLOTCOMM_ELIMIT);
    reconfigure(&daemon, "max-node-bytes = 1M\nport = 1\n", "port has changed");
    FAILS_SAYING(slotcomm_alloc(session, 1, NULL, &slot), SLOTCOMM_ENOMEM, "max-node-bytes");
    reconfigure(&daemon, "small-ops = link\n", "small-ops has changed");
    OK(slotcomm_alloc(session, 4 * MIB, NULL, &slot));
    slotcomm_close(second);
    slotcomm_close(session);
    CHECK(daemons_stop(&daemon, 1));
}

SCENARIO(quota, a_slot_costs_more_than_its_bytes_and_all_comes_back, .own_daemons = true,
         .unjoined = true) {
    uint64_t seed = 5;
    for (int i = 0; i < 200; i++) {
        size_t size = random_below(&seed, UINT64_C(1) << random_below(&seed, 22));
        slotcomm_slot *slot = new_slot(size);
        uint64_t charged = node_use(me.session, "bytes");
        CHECK(charged >= size + KIB && charged <= 2 * size + 2 * (size_t)getpagesize());
        OK(slotcomm_release(slot));
        EVENTUALLY(node_use(me.session, "bytes") == 0);
        CHECK_EQUAL(node_use(me.session, "mappings"), 0);
    }
}

static void connect_as(void *user) {
    slotcomm_session *session;
    REQUIRE(setuid(*(uid_t *)user) == 0);
    FAILS_SAYING(slotcomm_connect(NULL, &session), SLOTCOMM_ELIMIT, "max-node-sessions");
}

SCENARIO(quota, a_full_user_hinders_no_other_and_a_full_node_admits_root, .needs_root = true) {
    struct daemon daemon =
        configured_daemon("socket", "max-user-slots = 1\nmax-node-sessions = 2\n");
    slotcomm_session *own = daemon_connect(&daemon);
    slotcomm_slot *slot;
    OK(slotcomm_alloc(own, 1, NULL, &slot));
    EVENTUALLY(node_use(own, "sessions") == 1);
    REQUIRE(seteuid(65534) == 0);
    slotcomm_session *strangers = daemon_connect(&daemon);
    REQUIRE(seteuid(0) == 0);
    OK(slotcomm_alloc(strangers, 1, NULL, &slot));

    setenv("SLOTCOMM_SOCKET", daemon.socket, true);
    CHECK_EQUAL(process_call(connect_as, &(uid_t){65533}), 0);
    SAYS(EXITS(0, "slotcomm", "metrics"), output, "slotcomm_user_slots{user=\"65534\"} 1\n");
    SAYS(EXITS(0, "slotcomm", "doctor"), output, "raise max-user-slots");
    slotcomm_close(strangers);
    slotcomm_close(own);
    CHECK(daemons_stop(&daemon, 1));
}
