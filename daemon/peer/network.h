/* The daemon's presence on the network: its key, its port, its address and its fabric endpoint. */
#pragma once

#include "daemon/config.h"

/* Tries the keys and the listen setting, without opening anything. */
int network_check(void);
int network_open(void);
/* For links made from now on. */
int network_use_keys(char *const files[MAX_KEYS]);
/* Links that are up stay. */
void network_stop_accepting(void);
/* Stops accepting links, and loses all peers. */
void network_close(void);
