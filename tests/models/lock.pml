/* A lock: client/rma/lock.c against daemon/memory/lock.c. Three sessions take it in either mode, by
 * trying or by queueing, and may give up. One may die at any step.
 *
 * No two hold it against their modes, all the living finish, and after an exclusive holder's death
 * somebody is told before anybody else holds it exclusively. Every access is sequentially
 * consistent, and a nudge is rung with a fence, as a completion is in lane.pml.
 *
 * Fault NUDGES_READ_LATE: invalid end state
 * Fault NO_GRANT_AFTER_DEATH: invalid end state
 * Fault NEWS_GOES_WITH_WAITER: assertion violated
 */

#define SESSIONS 3
#define MORTAL 0
#define STEADFAST 2 /* is exclusive and never gives up, which keeps the search short */

#define SHARED 1
#define EXCLUSIVE 2
#define MANAGED 4
#define ORPHANED 8
#define held_by(session, mode) ((session + 1) << 4 | mode)

mtype = { TRY, QUEUE, WITHDRAW, RELEASE, DONE, INHERITED, BUSY, NOT_HELD, WAITING, GRANTED, HELD };

byte word;
bool nudged[SESSIONS]; /* the count differs from the one that the session read */
mtype wish[SESSIONS], answer[SESSIONS];
byte mode[SESSIONS];
bool dead;

/* The daemon's */
bool managed, buried;
byte claims[SESSIONS], claim_count; /* holders first */
mtype state[SESSIONS];              /* 0 without a claim */
bool inherited[SESSIONS];
hidden byte at, claimant, orphaned;

/* For the assertions */
byte inside[SESSIONS];
bool untold;

inline add_claim(session, initial) {
    claims[claim_count] = session;
    claim_count++;
    state[session] = initial
}

inline remove_claim(session) {
#ifndef NEWS_GOES_WITH_WAITER
    word = word | (state[session] == GRANTED && inherited[session] -> ORPHANED : 0);
#endif
    state[session] = 0;
    inherited[session] = false;
    claim_count--;
    for (at : 0 .. SESSIONS - 2) {
        if
        :: claims[at] == session -> claims[at] = claims[at + 1]; claims[at + 1] = session
        :: else
        fi
    }
    claims[SESSIONS - 1] = 0
}

inline manage() {
    claimant = (word >> 4) - 1;
    if
    :: managed
    :: !managed && word >> 4 && !(buried && claimant == MORTAL) ->
        add_claim(claimant, HELD);
        word = MANAGED
    :: else -> word = MANAGED | (word -> ORPHANED : 0)
    fi;
    managed = true
}

inline grant(asker) {
    orphaned = word & ORPHANED;
    at = 0;
    do
    :: at < claim_count && (at == 0 || (mode[claims[at]] == SHARED && mode[claims[0]] == SHARED)) ->
        claimant = claims[at];
        if
        :: state[claimant] == WAITING ->
            state[claimant] = GRANTED;
            inherited[claimant] = orphaned != 0;
            word = MANAGED;
            nudged[claimant] = nudged[claimant] || claimant != asker
        :: else
        fi;
        at++
    :: else -> break
    od
}

inline settle() {
    grant(SESSIONS);
    claimant = claims[0];
    if
    :: claim_count == 0 -> word = word & ORPHANED; managed = false
    :: claim_count == 1 && !(word & ORPHANED) && state[claimant] == HELD ->
        remove_claim(claimant);
        word = held_by(claimant, mode[claimant]);
        managed = false
    :: else
    fi
}

inline acquire(session) {
    if
    :: !state[session] -> add_claim(session, WAITING)
    :: else -> assert(state[session] != HELD)
    fi;
    grant(session);
    if
    :: state[session] == GRANTED ->
        state[session] = HELD;
        verdict = (inherited[session] -> INHERITED : DONE)
    :: state[session] == WAITING && wish[session] == TRY -> remove_claim(session); verdict = BUSY
    :: else -> verdict = BUSY
    fi
}

inline decide(session) {
    if
    :: wish[session] == TRY || wish[session] == QUEUE -> acquire(session)
    :: else ->
        if
        :: state[session] && (state[session] == HELD) == (wish[session] == RELEASE) ->
            remove_claim(session);
            verdict = DONE
        :: else -> verdict = NOT_HELD
        fi
    fi
}

inline bury() {
    buried = true;
    wish[MORTAL] = 0;
    answer[MORTAL] = 0;
    if
    :: state[MORTAL] ->
        word = word | (state[MORTAL] == HELD -> ORPHANED : 0);
        remove_claim(MORTAL);
#ifndef NO_GRANT_AFTER_DEATH
        settle()
#endif
    :: else
    fi
}

inline ask(what) {
#ifdef NUDGES_READ_LATE
    wish[_pid] = what;
    d_step { answer[_pid] -> got = answer[_pid]; answer[_pid] = 0 }
    nudged[_pid] = false
#else
    nudged[_pid] = false;
    d_step { wish[_pid] = what; got = 0 }
    d_step { answer[_pid] -> got = answer[_pid]; answer[_pid] = 0 }
#endif
}

/* Whether it has a time limit is settled first, or giving up would hide a lost nudge. */
inline queue() {
    if
    :: patient = true
    :: d_step { _pid != STEADFAST -> patient = false }
    fi;
    ask(QUEUE);
    do
    :: got != BUSY -> break
    :: got == BUSY && nudged[_pid] -> ask(QUEUE)
    :: got == BUSY && !patient -> ask(WITHDRAW); assert(got == DONE); got = BUSY; break
    od;
    patient = false
}

inline enter() {
    d_step {
        inside[_pid] = mode[_pid];
        assert(mode[_pid] == SHARED || inside[0] + inside[1] + inside[2] == EXCLUSIVE);
        assert((inside[0] | inside[1] | inside[2]) == mode[_pid]);
        assert(got == DONE || dead);
        untold = untold && got == DONE;
        assert(mode[_pid] == SHARED || !untold)
    }
}

inline release() {
    inside[_pid] = 0;
    if
    :: d_step { word == held_by(_pid, mode[_pid]) -> word = 0 }
    :: word != held_by(_pid, mode[_pid]) -> ask(RELEASE); assert(got == DONE)
    fi
}

active [SESSIONS] proctype session() {
    mtype got;
    bool patient;
    {
        if
        :: d_step { _pid != STEADFAST -> mode[_pid] = SHARED }
        :: mode[_pid] = EXCLUSIVE
        fi;
        d_step {
            got = (word -> BUSY : DONE);
            word = (word -> word : held_by(_pid, mode[_pid]))
        }
        if
        :: got == DONE
        :: got == BUSY && _pid != STEADFAST -> ask(TRY)
        :: got == BUSY -> queue()
        fi;
        if
        :: got == BUSY
        :: else -> enter(); release()
        fi;
        mode[_pid] = 0
    } unless { _pid == MORTAL && dead };
    d_step { got = 0; patient = false; nudged[_pid] = false }
}

active proctype daemon() {
    byte asker;
    mtype verdict;
end:
    do
    :: atomic {
            if
            :: wish[0] -> asker = 0
            :: wish[1] -> asker = 1
            :: wish[2] -> asker = 2
            fi;
            d_step { manage(); decide(asker); wish[asker] = 0 }
        }
        d_step { settle(); answer[asker] = verdict; asker = 0; verdict = 0 }
    :: d_step { dead && !buried -> bury(); skip }
    od
}

active proctype fate() {
    if
    :: d_step { dead = true; untold = inside[MORTAL] == EXCLUSIVE; inside[MORTAL] = 0 }
    :: skip /* or its death would end every deadlock */
    fi
}
