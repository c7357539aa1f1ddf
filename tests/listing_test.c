/* The tables of sessions, groups and peers, and the commands that build on them. */
#include "tests/harness.h"

#include <string.h>
#include <unistd.h>

static uint64_t row_count(const char *topic) {
    slotcomm_table *table;
    OK(slotcomm_inspect(me.session, topic, &table));
    uint64_t count = table->row_count;
    slotcomm_table_free(table);
    return count;
}

SCENARIO(listing, groups_and_peers_follow_a_job, .ranks_on = {2, 1}, .own_daemons = true,
         .unjoined = true) {
    slotcomm_join_options options = SLOTCOMM_JOIN_OPTIONS(.name = "a\033[2J\n\"b");
    OK(slotcomm_join(me.session, &options, &me.group));
    meet();
    if (me.rank > 0) {
        await(0);
        return;
    }
    SAYS(EXITS(0, "slotcomm", "groups"), output, "a\\x1b[2J\\x0a\"b");
    SAYS(EXITS(0, "slotcomm", "groups", "--json"), output, "\"a\\u001B[2J\\n\\\"b\"");
    SAYS(EXITS(0, "slotcomm", "peers"), output, daemon_of(1)->address);
    SAYS(EXITS(0, "slotcomm", "metrics"), output, "\nslotcomm_peers 1\n");
    kill_rank(2);
    EVENTUALLY(strstr(RUN("slotcomm", "groups").output, "failed"));
    slotcomm_table *groups;
    OK(slotcomm_inspect(me.session, "groups", &groups));
    CHECK_EQUAL(groups->row_count, 1);
    CHECK_EQUAL(cell_of(groups, 0, "size")->number, 3);
    CHECK_EQUAL(cell_of(groups, 0, "here")->number, 2);
    CHECK_EQUAL(cell_of(groups, 0, "dead")->number, 1);
    slotcomm_table_free(groups);
    notify(1);
}

SCENARIO(listing, long_tables_arrive_whole, .own_daemons = true, .unjoined = true) {
    enum { SLOTS = 1500 };
    for (int i = 0; i < SLOTS; i++)
        new_slot(10);
    slotcomm_session *later = daemon_connect(daemon_of(0));
    CHECK_EQUAL(row_count("slots"), SLOTS);
    EVENTUALLY(row_count("sessions") == 2);
    SAYS(EXITS(0, "slotcomm", "sessions", "--json"), output, "\"bytes\": 15000");
    slotcomm_close(later);
}

SCENARIO(listing, a_user_sees_nothing_of_another, .ranks = 2, .own_daemons = true,
         .needs_root = true) {
    if (me.rank == 1) {
        become_user(65534);
        CHECK_EQUAL(row_count("sessions"), 1);
        CHECK_EQUAL(row_count("groups"), 0);
        CHECK_EQUAL(row_count("quotas"), 2);
    }
    meet();
    if (me.rank == 0) {
        CHECK_EQUAL(row_count("groups"), 1);
        CHECK_EQUAL(row_count("quotas"), 3);
    }
    meet();
}

SCENARIO(listing, doctor_says_how_to_start_a_daemon) {
    SAYS(EXITS(0, "slotcomm", "doctor", "--json"), output, "\"result\": \"ok\"");
    setenv("SLOTCOMM_SOCKET", "nobody-listens", true);
    SAYS(EXITS(1, "slotcomm", "doctor"), output, "systemctl enable");
}
