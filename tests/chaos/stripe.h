/* The model of one visitor's stripe, which nobody else writes.
 *
 * After a success, the host's memory must hold exactly the model; it is read behind slotcomm's
 * back. After a failure, each byte may be old or new until the next successful read says which. */
#ifndef TESTS_CHAOS_STRIPE_H
#define TESTS_CHAOS_STRIPE_H

#include "tests/chaos/estate.h"

enum { MOST_DEEDS = 4 };

struct range {
    size_t offset, size;
};

/* One operation of a batch, within its own part of the stripe. */
struct deed {
    struct range range;
    size_t signal;    /* the offset of a word that may change only after all of `range`, or 0 */
    uint8_t *landing; /* where `range` is read to, or NULL */
    slotcomm_request *request;
    slotcomm_pattern *pattern;
};

struct stripe {
    const struct estate *estate;
    size_t offset, size;
    uint8_t *old, *new; /* equal, but for the batch that is under way or in doubt */
    bool in_doubt;
    struct deed deeds[MOST_DEEDS];
};

/* False if the estate has no more. */
bool stripe_claim(struct stripe *stripe, struct estate *estate);
void stripe_free(struct stripe *stripe);

/* Takes a range for done, whatever becomes of the rest of its batch. */
void stripe_confirm(struct stripe *stripe, struct range range);
void stripe_check(const struct stripe *stripe);
/* Ends the doubt with the bytes that a read has given. */
void stripe_settle(struct stripe *stripe, const uint8_t *found);

#endif
