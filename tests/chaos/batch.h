/* Random one-sided operations on a stripe, a few at a time, each also applied to its model. */
#ifndef TESTS_CHAOS_BATCH_H
#define TESTS_CHAOS_BATCH_H

#include "tests/chaos/stripe.h"

/* `far` is a handle for the stripe's estate. Gives the first error. */
int batch_run(struct stripe *stripe, slotcomm_slot *far);

/* Frees the buffers that batches have used in this session. */
void batches_end(void);

#endif
