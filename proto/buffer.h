/* A growing queue of bytes. */
#pragma once

#include "proto/basics.h"

struct buffer {
    uint8_t *memory;
    size_t start, end, capacity;
};

static inline uint8_t *buffer_data(const struct buffer *buffer) {
    return buffer->memory + buffer->start;
}

static inline size_t buffer_size(const struct buffer *buffer) {
    return buffer->end - buffer->start;
}

bool buffer_grow(struct buffer *buffer, size_t room);

/* Room for `size` more bytes, which count once `end` is advanced, or NULL. Queued bytes may move,
 * but keep their alignment to 8. */
static inline uint8_t *buffer_reserve(struct buffer *buffer, size_t size) {
    if (unlikely(size >= buffer->capacity - buffer->end) && !buffer_grow(buffer, size))
        return NULL;
    return buffer->memory + buffer->end;
}

static inline void buffer_consume(struct buffer *buffer, size_t size) {
    buffer->start += size;
    if (buffer->start == buffer->end && buffer->end % 8 == 0)
        buffer->start = buffer->end = 0;
}

static inline void buffer_clear(struct buffer *buffer) {
    buffer->start = buffer->end = 0;
}

static inline void buffer_swap(struct buffer *a, struct buffer *b) {
    struct buffer other = *a;
    *a = *b;
    *b = other;
}

bool buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_free(struct buffer *buffer);
