/* The daemon's presence on the network: its key, its port, its address and its fabric endpoint. */
#pragma once

int network_open(void);
/* Stops accepting links, and loses all peers. */
void network_close(void);
