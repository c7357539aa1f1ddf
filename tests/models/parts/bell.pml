/* proto/bell.h, and the sleep of client/core/wait.c. A bell is a bit. A model defines ALL_DRAINED
 * and look(), which sets `over`.
 *
 * One thing is assumed of time: no store stays buffered for all of BELL_SETTLE. A sleeper also
 * looks every PROBE_INTERVAL, which would hide any lost wake-up. So here it does that only in the
 * one case that is known to need it: the bell was rung between the end of the first sleep and the
 * second arming, and a later ringer found it unarmed. */

/* Sets of bells. In place of a count of rings, it is kept whether a core's copy is still current. */
byte armed, current[CORES], sleeps_on[CORES];
hidden byte other;

#define WAITER bool over, settled, rearmed
#define RINGER bool wakes

inline ring_unfenced(bell) {
    d_step { wakes = (armed & bell) != 0; current[core] = armed & bell }
    if
    :: d_step {
            wakes && len(buffer[core]) == 0; /* the compare-and-swap */
            wakes = current[core] != 0;
            armed = armed & ~current[core];
            for (other : 0 .. CORES - 1) {
                current[other] = current[other] & ~(wakes -> bell : 0)
            }
            skip
        }
        d_step {
            for (other : 0 .. CORES - 1) {
                sleeps_on[other] = (wakes && (sleeps_on[other] & bell) -> 0 : sleeps_on[other])
            }
            wakes = false
        }
    :: !wakes
    fi
}

inline ring(bell) {
    fence();
    ring_unfenced(bell)
}

inline arm(bell) {
    d_step {
        fence();
        armed = armed | bell;
        rearmed = rearmed || (settled && !(current[core] & bell));
        current[core] = current[core] | bell
    }
}

inline sleep(bells) {
    sleeps_on[core] = (current[core] == bells -> bells : 0);
    if
    :: d_step { !sleeps_on[core] -> settled = false; rearmed = false; current[core] = 0 }
        look()
#ifndef NO_SECOND_LOOK
    :: sleeps_on[core] && !settled && ALL_DRAINED ->
        d_step { settled = sleeps_on[core] != 0; sleeps_on[core] = 0 }
#endif
#ifndef NO_PROBE
    :: atomic { timeout && rearmed -> sleeps_on[core] = 0; rearmed = false }
#endif
    fi
}

/* `second` is 0 for a wait on one bell. */
inline wait_until(first, second) {
    look();
    do
    :: atomic { over -> over = false; settled = false; rearmed = false; current[core] = 0; break }
    :: else ->
        arm(first);
        if
        :: second -> arm(second)
        :: else
        fi;
        look();
        if
        :: over
        :: else -> sleep((first | second))
        fi
    od
}
