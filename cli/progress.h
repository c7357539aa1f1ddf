/* A progress bar on stderr, if that is a terminal and the work takes a while. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stddef.h>

/* A `total` of 0 is unknown. */
void progress_show(size_t done, size_t total);
void progress_clear(void);

/* On the monotonic clock. */
double seconds_now(void);

#endif
