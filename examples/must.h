/* The examples' answer to a failed call: print the library's sentence and exit. The daemon frees
 * what the process held, and tells the other ranks. */
#ifndef MUST_H
#define MUST_H

#include <err.h>
#include <slotcomm.h>
#include <stdlib.h>

static inline void must(int result) {
    if (result != 0)
        errx(EXIT_FAILURE, "%s", slotcomm_last_error());
}

#endif
