/* The Unix socket where clients arrive. */
#pragma once

/* Replaces the socket of a dead daemon, and refuses that of a live one. */
int listener_open(const char *path);
void listener_close(void);
