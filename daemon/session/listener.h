/* The Unix socket where clients arrive. */
#pragma once

/* Takes the socket that systemd passed, if any. Otherwise it makes one at `path`, where it replaces
 * that of a dead daemon and refuses that of a live one. */
int listener_open(const char *path);
void listener_close(void);

/* For a daemon that cannot start: the clients queued at systemd's socket would wait for ever. */
void listener_turn_away_waiting(void);
