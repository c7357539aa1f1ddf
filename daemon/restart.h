/* Handing the node over from one run of the daemon to the next, under live clients. */
#pragma once

/* Rebuilds all that the store holds.  */
void restart_take_over(void);

/* Starts no more work, and stops the loop once nothing is under way. */
void restart_drain(void);
