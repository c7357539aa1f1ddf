/* Single msgpack values: unsigned numbers and byte strings. */
#pragma once

#include "proto/buffer.h"

struct bytes {
    const void *data;
    size_t size;
};

struct value {
    bool is_number;
    uint64_t number;
    struct bytes bytes; /* points into the input; empty for other kinds of scalar */
};

bool value_put_number(struct buffer *out, uint64_t number);
bool value_put_bytes(struct buffer *out, struct bytes bytes);

/* Takes the first value off `input`. False for a cut-off value, an array or a map. */
bool value_take(struct bytes *input, struct value *out);
