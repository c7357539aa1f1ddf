/* The daemon's work between polls of its descriptors, and its choice to poll again or to sleep. */
#pragma once

#include <stdbool.h>

void turns_start(void);
void turns_stop(void);

/* A client has been given something, and may want the core in order to act on it. */
void turn_note_delivery(void);
/* Whether such a client is to have the core at the end of this turn. */
bool turn_is_owed(void);
