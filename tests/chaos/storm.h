/* Faults, in storms. They overlap, and some last past the daemons' time-out. */
#ifndef TESTS_CHAOS_STORM_H
#define TESTS_CHAOS_STORM_H

#include <stdbool.h>
#include <stdint.h>

/* Each storm has its own few kinds of fault, and spares some clients, whose hangs would otherwise
 * end with them. The daemon of `lasting_node` is never ended, so that its leaks add up. */
void storm_begin(uint64_t seed, int faults, int lasting_node);

/* Does what is due, and says whether all faults have been made and mended. */
bool storm_advance(void);

void storms_print(void);

#endif
