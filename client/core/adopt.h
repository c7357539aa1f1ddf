/* Private memory that the daemon has taken over. Its pages are copied into the session's mirror, a
 * sparse segment in which a page's offset is its address, and then mapped from there. So two
 * adopted ranges can share a page. */
#pragma once

#include <stdbool.h>

struct adoption;

/* Makes the pages private again. NULL is ignored. */
void adoption_end(struct adoption *adoption);

/* A child gets private copies, since it would otherwise write into its parent's memory. */
void adoptions_before_fork(void);
void adoptions_after_fork(bool in_child);
