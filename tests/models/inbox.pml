/* The ring between two ranks of a node: client/group/link.c. Each sleeps on the bell of its own
 * inbox, for a letter or for credit, and neither fences before it rings for a letter. Every letter
 * arrives.
 *
 * Fault NO_SECOND_LOOK: invalid end state
 * Fault NO_PROBE: invalid end state
 * Fault NO_ROOM_FOR_ZERO: assertion violated
 */

#define SENDER 0
#define RECEIVER 1
#define CORES 2
#define ALL_DRAINED (len(buffer[SENDER]) + len(buffer[RECEIVER]) == 0)

#define bell_of(rank) (1 << rank)
#define CREDIT RING_WORDS
#define WORDS 6

#include "parts/memory.pml"
#include "parts/bell.pml"
#include "parts/ring.pml"

inline look() {
    over = (core == SENDER -> has_room(memory[CREDIT]) : has_record)
}

active proctype sender() {
    byte core = SENDER;
    WAITER;
    RINGER;
    do
    :: written < RECORDS ->
        choose_size();
        wait_until(bell_of(SENDER), 0);
        write_record();
        ring_unfenced(bell_of(RECEIVER))
    :: else -> break
    od
}

active proctype receiver() {
    byte core = RECEIVER;
    WAITER;
    RINGER;
    do
    :: taken < RECORDS ->
        wait_until(bell_of(RECEIVER), 0);
        take_record();
        store(CREDIT, position);
        ring(bell_of(SENDER))
    :: else -> break
    od
}
