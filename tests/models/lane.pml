/* A lane: client/core/lane.h against daemon/session/lane.c. The daemon parks an empty lane and is
 * kicked; the client sleeps for room or a flush and is rung. Every record is completed.
 *
 * Fault UNFENCED_RECORD: invalid end state
 * Fault UNFENCED_PARKING: invalid end state
 * Fault NO_RING: invalid end state
 */

#define CLIENT 0
#define DAEMON 1
#define CORES 2
#define ALL_DRAINED (len(buffer[CLIENT]) + len(buffer[DAEMON]) == 0)

#define SESSION_BELL 1

#define UNWATCHED RING_WORDS
#define COMPLETED (RING_WORDS + 1)
#define WORDS 7

/* Both sides fence, so no timer is needed. */
#define NO_SECOND_LOOK
#define NO_PROBE

#include "parts/memory.pml"
#include "parts/bell.pml"
#include "parts/ring.pml"

bool kicked;

inline look() {
    over = (size -> has_room(memory[COMPLETED]) : memory[COMPLETED] == tail)
}

active proctype client() {
    byte core = CLIENT;
    WAITER;
    do
    :: written < RECORDS ->
        choose_size();
        wait_until(SESSION_BELL, 0);
        write_record();
#ifndef UNFENCED_RECORD
        fence();
#endif
        if
        :: memory[UNWATCHED] -> store(UNWATCHED, false); fence(); kicked = true
        :: else
        fi
    :: else -> break
    od;
    wait_until(SESSION_BELL, 0);
    assert(taken == RECORDS)
}

active proctype daemon() {
    byte core = DAEMON, completed;
    bool watched = true;
    RINGER;
end:
    do
    :: d_step { kicked -> kicked = false; watched = true }
    :: watched && has_record -> take_record()
    :: watched && !has_record ->
        store(UNWATCHED, true);
#ifndef UNFENCED_PARKING
        fence();
#endif
        watched = has_record
    :: completed < position -> /* the peer has acknowledged */
        d_step { completed = position; store(COMPLETED, completed) }
#ifndef NO_RING
        ring(SESSION_BELL)
#endif
    od
}
