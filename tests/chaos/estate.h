/* The layout of an estate's slot: a few words for all visitors, and then a stripe for each of them
 * alone, between guards that stay zero. */
#ifndef TESTS_CHAOS_ESTATE_H
#define TESTS_CHAOS_ESTATE_H

#include "tests/chaos/client.h"

#include <stdio.h>

enum { PULSE_WORD = 0, SUM_WORD = 8, LOCK_WORD = 16, TICKET_WORD = 24, COMMON_WORDS_SIZE = 32 };
enum { STRIPES = 10, GUARD = 64, LARGEST_STRIPE = 2560 << 10, LARGEST_LETTER = 40 << 10 };
enum { KEEPSAKE_SIZE = 48 << 10 };

/* Heads a message in an estate's channel. A pattern follows. */
struct letter {
    uint32_t producer, number;
    uint64_t seed;
};

/* With STRIPES, the size of the slot. */
static inline size_t stripe_offset(const struct estate *estate, size_t stripe) {
    return COMMON_WORDS_SIZE + GUARD + stripe * (estate->stripe_size + GUARD);
}

#define ESTATE_NAME "estate-%u"
#define KEEPSAKE_NAME "keepsake"

#endif
