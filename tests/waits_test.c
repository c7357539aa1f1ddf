/* Finding out why a job is stuck, and ending a session. */
#include "tests/harness.h"

#include <string.h>
#include <unistd.h>

static size_t rows_with(const char *topic, const char *column, const char *text, pid_t *pid) {
    slotcomm_table *table;
    size_t count = 0;
    OK(slotcomm_inspect(me.session, topic, &table));
    for (size_t row = 0; row < table->row_count; row++)
        if (strcmp(cell_of(table, row, column)->text, text) == 0) {
            count++;
            if (pid)
                *pid = (pid_t)cell_of(table, row, "pid")->number;
        }
    slotcomm_table_free(table);
    return count;
}

SCENARIO(waits, mark_the_rank_that_all_wait_for, .ranks = 3, .own_daemons = true) {
    if (me.rank == 1)
        OK(slotcomm_receive(me.group, 0, 0, NULL, 0, NULL));
    if (me.rank == 0) {
        pid_t culprit = 0;
        EVENTUALLY(rows_with("waits", "call", "barrier", NULL) &&
                   rows_with("waits", "call", "receive", NULL) &&
                   rows_with("waits", "state", "HOLDS UP", &culprit) == 1);
        CHECK_EQUAL(culprit, getpid());
        SAYS(EXITS(0, "slotcomm", "waits"), output, "rank 0");
        OK(slotcomm_send(me.group, 1, 0, NULL, 0));
    }
    OK(slotcomm_barrier(me.group));
}

SCENARIO(waits, ending_a_holders_session_frees_its_lock, .ranks = 3, .own_daemons = true,
         .unjoined = true) {
    slotcomm_slot *slot = share(0, 8, SLOTCOMM_READ_WRITE);
    bool inherited;
    if (me.rank == 1) {
        OK(slotcomm_lock(slot, SLOTCOMM_WHOLE_SLOT, SLOTCOMM_EXCLUSIVE, NULL));
        CHECK_EQUAL(rows_with("locks", "state", "holding", NULL), 1);
    }
    meet();
    if (me.rank == 0) {
        slotcomm_table *locks;
        char id[32];
        EVENTUALLY(rows_with("locks", "state", "waiting", NULL) &&
                   rows_with("waits", "call", "a lock", NULL));
        OK(slotcomm_inspect(me.session, "locks", &locks));
        snprintf(id, sizeof id, "%d", (int)cell_of(locks, 0, "session")->number);
        slotcomm_table_free(locks);
        SAYS(EXITS(1, "slotcomm", "end", "999999"), errors, "no session");
        EXITS(0, "slotcomm", "end", id);
    } else if (me.rank == 1) {
        FAILS(slotcomm_fence_slot(slot, 0, 1), SLOTCOMM_ENODAEMON);
    } else {
        OK(slotcomm_lock(slot, SLOTCOMM_WHOLE_SLOT, SLOTCOMM_SHARED, &inherited));
        CHECK(inherited);
    }
}

SCENARIO(waits, name_the_node_of_a_rank_elsewhere, .ranks_on = {1, 2}, .own_daemons = true) {
    if (me.rank == 0) {
        setenv("SLOTCOMM_SOCKET", daemon_of(1)->socket, true);
        EVENTUALLY(strstr(RUN("slotcomm", "waits").output, daemon_of(0)->address));
    }
    OK(slotcomm_allreduce(me.group, &me.rank, &(int){0}, 1, SLOTCOMM_INT32, SLOTCOMM_SUM));
}
