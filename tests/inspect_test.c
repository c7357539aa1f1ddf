/* The daemon's tables. */
#include "tests/harness.h"

#include <unistd.h>

BEHAVIOUR(inspect, status_describes_the_daemon, .ranks = 2, .own_daemons = true) {
    slotcomm_table *status;
    OK(slotcomm_inspect(me.session, "status", &status));
    CHECK_EQUAL(status->row_count, 1);
    CHECK_TEXT(cell_of(status, 0, "version")->text, SLOTCOMM_VERSION);
    CHECK_TEXT(cell_of(status, 0, "socket")->text, daemon_of(me.node)->socket);
    CHECK_EQUAL(cell_of(status, 0, "pid")->number, daemon_of(me.node)->program.pid);
    CHECK_EQUAL(cell_of(status, 0, "peers")->number, me.node_count - 1);
    CHECK_EQUAL(cell_of(status, 0, "groups")->number, 1);
    if (me.node_count == 1) {
        CHECK_TEXT(cell_of(status, 0, "address")->text, "");
    } else {
        CHECK_CONTAINS(cell_of(status, 0, "address")->text, daemon_host());
        CHECK_CONTAINS(cell_of(status, 0, "provider")->text,
                       getenv("SLOTCOMM_TEST_PROVIDER") ?: "tcp");
    }
    slotcomm_table_free(status);
}

SCENARIO(inspect, status_follows_sessions_slots_and_groups, .own_daemons = true) {
    uint64_t slots = status_number("slots"), bytes = status_number("bytes");
    slotcomm_session *other = daemon_connect(daemon_of(0));
    slotcomm_slot *slot;
    OK(slotcomm_alloc(other, 8 * MIB, NULL, &slot));
    EVENTUALLY(status_number("sessions") == 2);
    CHECK(status_number("slots") > slots && status_number("bytes") >= bytes + 8 * MIB);
    slotcomm_close(other);
    EVENTUALLY(status_number("sessions") == 1 && status_number("slots") == slots &&
               status_number("bytes") == bytes);
    leave_group();
    EVENTUALLY(status_number("groups") == 0);
}

BEHAVIOUR(inspect, slots_shows_tokens_and_counts, .ranks = 2) {
    enum { SIZE = 4711 };
    slotcomm_slot *slot = share(1, SIZE, SLOTCOMM_READ_WRITE);
    if (me.rank == 0)
        OK(try_write(slot) ?: try_write(slot) ?: try_read(slot));
    meet();
    if (me.rank == 0)
        return;
    token_of(slot, SLOTCOMM_READ);
    slotcomm_table *slots;
    OK(slotcomm_inspect(me.session, "slots", &slots));
    size_t row = 0;
    while (cell_of(slots, row, "pid")->number != (uint64_t)getpid() ||
           cell_of(slots, row, "size")->number != SIZE)
        row++;
    CHECK_EQUAL(cell_of(slots, row, "tokens")->number, 2);
    CHECK_EQUAL(cell_of(slots, row, "sent")->number, 1);
    CHECK_EQUAL(cell_of(slots, row, "received")->number, 2);
    slotcomm_table_free(slots);
}

SCENARIO(inspect, an_unknown_topic_is_named) {
    slotcomm_table *table;
    FAILS_SAYING(slotcomm_inspect(me.session, "weather", &table), SLOTCOMM_EINVAL, "weather");
}
