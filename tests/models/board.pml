/* Sleeping in a barrier: client/group/board.c. Two ranks of a node pin their notes, ring the
 * board's one bell without a fence, and both sleep on it. One may die at any step, also between
 * disarming the bell and waking its sleeper. The other always finishes or fails.
 *
 * Fault NO_SECOND_LOOK: invalid end state
 * Fault DEAF_TO_SESSION: invalid end state
 */

#define SURVIVOR 0
#define MORTAL 1
#define DAEMON 2
#define CORES 3
#define ALL_DRAINED (len(buffer[SURVIVOR]) + len(buffer[MORTAL]) == 0)
#define ROUNDS 2

#define BOARD_BELL 1
#define SESSION_BELL 2
#ifdef DEAF_TO_SESSION
#define second_bell 0
#else
#define second_bell (core == SURVIVOR -> SESSION_BELL : 0)
#endif

#define note(rank) (round % 2 * 2 + rank)
#define WORDS 4

#include "parts/memory.pml"
#include "parts/bell.pml"

byte progress[2];
bool dead, noticed;

#define has_hole (noticed && progress[MORTAL] <= progress[SURVIVOR])

inline look() {
    over = has_hole;
    over = over || memory[note(1 - core)] == round
}

proctype rank(byte core) {
    byte round;
    WAITER;
    RINGER;
    {
        do
        :: d_step { round < ROUNDS && !has_hole -> round++; store(note(core), round) }
            ring_unfenced(BOARD_BELL);
            wait_until(BOARD_BELL, second_bell);
            progress[core] = (memory[note(1 - core)] == round -> round : progress[core])
        :: round == ROUNDS || has_hole -> break
        od
    } unless { core == MORTAL && dead }
}

init {
    byte core = DAEMON;
    RINGER;
    atomic { run rank(SURVIVOR); run rank(MORTAL) }
    if
    :: dead = true;
        d_step { empty(buffer[MORTAL]) -> noticed = true }
        ring(SESSION_BELL)
    :: skip /* or a death would end every deadlock */
    fi
}
