/* Ranks that wait in calls which can never meet, such as a fence and an allreduce. */
#include "tests/harness.h"

#include <unistd.h>

/* A tag's first fence goes by letter, and its later ones by the board. */
static void stand_off(void) {
    int number = 0;
    bool odd = me.rank == me.last;
    FAILS_SAYING(odd ? slotcomm_fence(me.group, 7)
                     : slotcomm_allreduce(me.group, SLOTCOMM_IN_PLACE, &number, 1, SLOTCOMM_INT32,
                                          SLOTCOMM_SUM),
                 SLOTCOMM_EMISMATCH, name_of(me.last));
    CHECK_CONTAINS(slotcomm_last_error(), "in fence");
    CHECK_CONTAINS(slotcomm_last_error(), "in allreduce");
    FAILS(slotcomm_fence(me.group, 8), SLOTCOMM_EMISMATCH);
    meet();
    slotcomm_leave(me.group);
    OK(slotcomm_join(me.session, NULL, &me.group));
    OK(slotcomm_fence(me.group, 7));
    OK(slotcomm_barrier(me.group));
    FAILS_SAYING(slotcomm_fence(me.group, odd ? 8 : 7), SLOTCOMM_EMISMATCH, "on the tag: rank");
    slotcomm_leave(me.group); /* at once, which must not hide the cause from the others */
    OK(slotcomm_join(me.session, NULL, &me.group));
    OK(slotcomm_barrier(me.group));
}

SCENARIO_OF(standoff, is_named_among_2, stand_off, .ranks = 2)
SCENARIO_OF(standoff, is_named_among_9, stand_off, .ranks = 9)
SCENARIO_OF(standoff, is_named_among_2_1, stand_off, .ranks_on = {2, 1})
SCENARIO_OF(standoff, is_named_among_4_2_4, stand_off, .ranks_on = {4, 2, 4})

enum { LONGER_THAN_A_STANDOFF_MS = 700 };

static void fence_or_come_late(int thread, void *argument) {
    (void)argument;
    usleep(thread * LONGER_THAN_A_STANDOFF_MS * 1000);
    OK(thread ? slotcomm_barrier(me.group) : slotcomm_fence(me.group, 0));
}

SCENARIO(standoff, is_none_if_a_thread_or_a_time_limit_can_end_it, .ranks = 2) {
    for (int turn = 0; turn < 2 && me.rank == 0; turn++) {
        OK(slotcomm_barrier(me.group));
        OK(slotcomm_fence(me.group, 0));
    }
    if (me.rank == 1) {
        in_threads(2, fence_or_come_late, NULL);
        OK(slotcomm_set_timeout(me.session, LONGER_THAN_A_STANDOFF_MS));
        FAILS(slotcomm_fence(me.group, 0), SLOTCOMM_ETIMEDOUT);
        OK(slotcomm_set_timeout(me.session, 0));
        OK(slotcomm_barrier(me.group));
        OK(slotcomm_fence(me.group, 0));
    }
}
