/* What the daemons hold while they have no clients, which must not grow. */
#ifndef TESTS_CHAOS_CENSUS_H
#define TESTS_CHAOS_CENSUS_H

#include <stdbool.h>
#include <sys/types.h>

/* How many mappings of slotcomm's memory a process has. */
int census_shared_mappings(pid_t pid);

/* Connects all daemons to each other, and takes the starting counts. False until that has worked.
 */
bool census_begin(void);

/* Whether the daemons are back at their starting counts. */
bool census_matches(void);
void census_print(void);

#endif
