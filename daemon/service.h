/* What the daemon tells systemd. Without systemd, all of it does nothing. */
#pragma once

/* Also starts to feed the watchdog, from the event loop. */
void service_ready(void);
void service_stopping(void);
