/* Shows that the other tests could fail. */
#include "tests/harness.h"

#include <unistd.h>

enum { STATUS_AFTER_RACE = 66 };

/* With a handle each, nothing in the library orders the two. */
static void get_into_one_word(int thread, void *slots) {
    static uint64_t word;
    OK(slotcomm_get(&word, ((slotcomm_slot **)slots)[thread], 0, sizeof word));
}

SCENARIO(detector, a_race_inside_the_library_ends_the_process) {
    struct program racer = program_fork();
    if (racer.pid == 0) {
        me.session = daemon_connect(daemon_of(0));
        in_threads(2, get_into_one_word, (slotcomm_slot *[]){new_slot(8), new_slot(8)});
        _exit(EXIT_SUCCESS);
    }
    struct outcome outcome = outcome_check(HERE, program_finish(racer), STATUS_AFTER_RACE);
    SAYS(outcome, errors, "data race");
    SAYS(outcome, errors, "libslotcomm");
}
