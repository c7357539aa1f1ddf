/* Large transfers between nodes, which share the link with everything else. */
#include "tests/harness.h"

#include <string.h>

enum { PIECES = 24, ROOM = 3 << 20 };

static size_t size_of(uint64_t seed) {
    return 32 * KIB + 1 + random_below(&seed, seed % 2 ? ROOM - 64 * KIB : 64);
}

/* A daemon that has stopped fills its peer's socket, which then cuts its loads small. */
ACROSS_NODES(bulk, odd_sizes_pass_small_ops_in_both_directions, .ranks = 2, .nodes = 2,
             .own_daemons = true) {
    slotcomm_slot *own = exchange_new_slots(0, (size_t)PIECES * ROOM),
                  *far = looked_up(0, 1 - me.rank), *near = new_slot((size_t)PIECES * ROOM);
    for (size_t i = 0; i < PIECES; i++)
        pattern_fill(bytes_of(i % 3 ? near : own) + i * ROOM + i, size_of(i), i);
    OK(try_read(far)); /* opens the lane, which takes an answer from the daemon */
    meet();
    if (me.rank == 0)
        stop_daemon(1);
    meet();
    for (size_t i = 0; i < PIECES; i++) {
        size_t at = i * ROOM + i;
        OK(i % 3 ? slotcomm_memcpy(far, at, near, at, size_of(i))
                 : slotcomm_memcpy(near, at, far, at, size_of(i)));
        OK(slotcomm_put(far, (i + 1) * ROOM - 3, "ok", 3));
    }
    meet();
    if (me.rank == 0) {
        EVENTUALLY(process_state(daemon_of(0)->pid) == 'S');
        continue_daemon(1);
    }
    OK(slotcomm_fence(me.group, 0));
    for (size_t i = 0; i < PIECES; i++) {
        const char *piece = bytes_of(i % 3 ? own : near) + i * ROOM + i;
        CHECK(pattern_holds(piece, size_of(i), i) && !piece[size_of(i)]);
        CHECK_TEXT(bytes_of(own) + (i + 1) * ROOM - 3, "ok");
    }
    CHECK_EQUAL(sent_count(own), PIECES / 3 + 1);
    CHECK_EQUAL(received_count(own), 2 * PIECES - PIECES / 3);
}

ACROSS_NODES(bulk, heap_messages_may_exceed_any_room_for_them, .ranks = 2, .nodes = 2) {
    enum { COUNT = 48, SIZE = (500 << 10) + 3 };
    slotcomm_request *requests[COUNT][2];
    char *out[COUNT], *in = malloc((size_t)COUNT * SIZE);
    for (size_t i = 0; i < COUNT; i++) {
        out[i] = pattern_new(SIZE, 2 * i + me.rank);
        OK(slotcomm_start_send(me.group, 1 - me.rank, i, out[i], SIZE, &requests[i][0]));
    }
    for (size_t i = COUNT; i-- > 0;)
        OK(slotcomm_start_receive(me.group, 1 - me.rank, i, in + i * SIZE, SIZE, NULL,
                                  &requests[i][1]));
    for (size_t i = 0; i < COUNT; i++) {
        OK(slotcomm_wait(&requests[i][0]));
        OK(slotcomm_wait(&requests[i][1]));
        CHECK(pattern_holds(in + i * SIZE, SIZE, 2 * i + 1 - me.rank));
        free(out[i]);
    }
    free(in);
}
