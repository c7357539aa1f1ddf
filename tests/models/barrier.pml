/* The barrier of a small group: client/group/round.c. Ranks 0 and 1 share a node and its board, and
 * rank 2 is on another. Any one rank may die at any step. Here a rank just blocks until it has
 * reason to look again; board.pml and lane.pml show that it is then woken.
 *
 * No rank leaves a barrier that another has not entered, all the living finish or fail, and a rank
 * that exits after its last barrier fails nobody.
 *
 * Fault EQUAL_PROGRESS_IS_NO_HOLE: invalid end state
 * Fault LANE_DROPPED_AT_DEATH: invalid end state
 * Fault ONE_NOTE_EACH: invalid end state
 * Fault ANY_DEATH_FAILS: assertion violated
 */

#define RANKS 3
#define NOBODY RANKS
#define ROUNDS 3
#define node_of(rank) (rank / 2)
#define keeper_of(node) (node * 2)

#ifdef ONE_NOTE_EACH
#define NOTES_EACH 1
#else
#define NOTES_EACH 2
#endif
#define note(node, rank) notes[(node * NOTES_EACH + round % NOTES_EACH) * RANKS + rank]

#define NOTICE 0 /* of the death, in place of a round */
chan stream[2] = [2 * ROUNDS + 1] of { byte, byte }; /* towards each node: a round and a rank */

byte notes[12], progress[RANKS], entered[RANKS];
byte victim = NOBODY;
bool noticed[2];

#define has_note(rank) (rank == _pid || note(node_of(_pid), rank) == round)
#define has_notes (has_note(0) && has_note(1) && has_note(2))
#if defined(ANY_DEATH_FAILS)
#define has_hole noticed[node_of(_pid)]
#elif defined(EQUAL_PROGRESS_IS_NO_HOLE)
#define has_hole (noticed[node_of(_pid)] && progress[victim] < progress[_pid])
#else
#define has_hole (noticed[node_of(_pid)] && progress[victim] <= progress[_pid])
#endif

active [RANKS] proctype rank() {
    byte round;
    {
        do
        :: d_step { round < ROUNDS && !has_hole -> round++; entered[_pid] = round }
            stream[1 - node_of(_pid)] ! round, _pid;
            note(node_of(_pid), _pid) = round;
            has_notes || has_hole;
            if
            :: has_notes -> /* what is complete wins over the notice */
                assert(entered[0] >= round && entered[1] >= round && entered[2] >= round);
                progress[_pid] = round
            :: else -> break
            fi
        :: round == ROUNDS || has_hole -> break
        od;
        assert(progress[_pid] == ROUNDS || progress[victim] < ROUNDS)
    } unless { victim == _pid }
}

/* A board takes no more notes once its keeper is gone, though the others still have it mapped. */
#define board_is_gone (noticed[node] && victim == keeper_of(node))
#ifdef LANE_DROPPED_AT_DEATH
#define is_refused (board_is_gone || from == victim)
#else
#define is_refused board_is_gone
#endif

active [2] proctype daemon() {
    byte node = _pid - RANKS, round, from;
end:
    do
    :: d_step {
            stream[node] ? round, from;
            if
            :: round == NOTICE -> noticed[node] = true
            :: round != NOTICE && !is_refused -> note(node, from) = round
            :: else
            fi;
            round = 0;
            from = 0
        }
    :: d_step {
            victim != NOBODY && node_of(victim) == node && !noticed[node];
            stream[1 - node] ! NOTICE, victim;
            noticed[node] = true
        }
    od
}

active proctype fate() {
    if
    :: victim = 0
    :: victim = 1
    :: victim = 2
    :: skip /* or a death would end every deadlock */
    fi
}
