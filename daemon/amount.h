/* Numbers and sizes as people write and read them. */
#pragma once

#include "proto/basics.h"

/* Reads 4096; 50% if `whole` is not 0; and 4G, 1.5 GiB or 4 GB if it is a size. What is too large
 * gives UINT64_MAX. */
bool amount_parse(const char *text, bool is_size, uint64_t whole, uint64_t *out);

/* Returned by value, so that it can stand in a printf call. */
struct amount_text {
    char text[64];
};

/* A large size is given exactly and roundly: "1610612736 (1.5 GiB)". */
struct amount_text amount_format(uint64_t amount, bool is_size);
