/* One seed's run: storms, a calm after each, and now and then a census. */
#ifndef TESTS_CHAOS_RUN_H
#define TESTS_CHAOS_RUN_H

#include <stdint.h>

enum { EXIT_SKIPPED = 77 };

/* Takes over the process and its empty working directory, and exits with the verdict. */
_Noreturn void run_seed(uint64_t seed, int faults);

#endif
