/* A daemon that has few descriptors. */
#include "tests/harness.h"
#include "tests/harness/footprint.h"

#include <sys/resource.h>

enum { DESCRIPTORS = 64, CLIENTS = 200 };

static void limit_descriptors(pid_t pid) {
    REQUIRE(prlimit(pid, RLIMIT_NOFILE, &(struct rlimit){DESCRIPTORS, DESCRIPTORS}, NULL) == 0);
}

static void check_refusal(int code) {
    FAILS_SAYING(code, SLOTCOMM_ELIMIT, "daemon");
    CHECK_CONTAINS(slotcomm_last_error(), "limit on open files");
}

static int crowd_in(void) {
    static slotcomm_session *sessions[CLIENTS];
    slotcomm_slot *slot;
    int admitted = 0, code;
    for (int i = 0; i < CLIENTS; i++)
        if ((code = slotcomm_connect(NULL, &sessions[admitted])))
            check_refusal(code);
        else
            admitted++;
    CHECK(admitted > 0 && admitted < DESCRIPTORS);
    EVENTUALLY((code = slotcomm_alloc(sessions[0], 2 * MIB, NULL, &slot)));
    check_refusal(code);
    check_idle(daemon_of(me.node)->pid);
    meet();
    meet();
    for (int i = 0; i < admitted; i++)
        slotcomm_close(sessions[i]);
    return admitted;
}

BEHAVIOUR(scarcity, 200_clients_meet_a_limit_of_64_descriptors, .ranks = 2, .own_daemons = true) {
    slotcomm_slot *own = exchange_new_slots(0, MIB), *other = looked_up(0, 1 - me.rank);
    OK(flushed(slotcomm_memcpy(other, 0, own, 0, MIB)));
    OK(slotcomm_fence(me.group, 0));
    if (me.rank == 0) {
        struct footprint before = footprint_take();
        limit_descriptors(daemon_of(0)->pid);
        int admitted = crowd_in();
        footprint_await(before);
        CHECK(crowd_in() >= admitted);
        footprint_await(before);
    }
    for (uint64_t turn = 1; turn <= 2 && me.rank == 1; turn++) {
        meet();
        pattern_fill(bytes_of(own), MIB, turn);
        OK(flushed(slotcomm_memcpy(other, 0, own, 0, MIB)));
        OK(flushed(slotcomm_memcpy(own, 0, looked_up(0, 0), 0, MIB)));
        CHECK(pattern_holds(bytes_of(own), MIB, turn));
        meet();
    }
    meet();
    exchange_new_slots(1, 2 * MIB);
    OK(try_write(looked_up(1, 1 - me.rank)));
}
