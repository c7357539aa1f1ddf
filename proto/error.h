/* The calling thread's latest error sentence. */
#pragma once

#include "proto/basics.h"
#include "proto/limits.h"
#include <errno.h>
#include <slotcomm/base.h>

void error_set(const char *format, ...) PRINTF_LIKE(1) __attribute__((cold));
const char *error_sentence(void);

/* Sets the sentence, which may quote the previous one, and gives `code`. */
#define fail(code, ...) (error_set(__VA_ARGS__), (code))

/* The same for a system call that has just failed, with the remedy that errno suggests. */
void error_set_system(const char *action) __attribute__((cold));
static inline int fail_system(const char *action) {
    int cause = errno;
    error_set_system(action);
    if (cause == ENOMEM || cause == ENOSPC)
        return SLOTCOMM_ENOMEM;
    return cause == EMFILE || cause == ENFILE ? SLOTCOMM_ELIMIT : SLOTCOMM_ESYSTEM;
}

#define fail_no_memory() fail(SLOTCOMM_ENOMEM, "the process is out of memory; free some")

/* An error that is kept, to be reported later or by another thread. */
struct kept_error {
    int code;
    char *sentence;
};

/* Keeps `code` with the current sentence, unless an error is kept already. */
void error_keep(struct kept_error *kept, int code);
/* Makes a kept error current and forgets it. Gives 0 if there is none. */
int error_take(struct kept_error *kept);
