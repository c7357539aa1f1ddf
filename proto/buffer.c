#include "proto/buffer.h"

#include <stdlib.h>
#include <string.h>

bool buffer_grow(struct buffer *buffer, size_t room) {
    /* Moving only when it frees at least as much as it copies keeps the cost linear. */
    size_t unused = align_down(buffer->start, 8);
    if (unused && unused >= buffer_size(buffer)) {
        memmove(buffer->memory, buffer->memory + unused, buffer->end - unused);
        buffer->start -= unused;
        buffer->end -= unused;
    }
    if (room < buffer->capacity - buffer->end)
        return true;
    size_t capacity = MAX(2 * buffer->capacity, buffer->end + room + 256);
    uint8_t *memory = room < SIZE_MAX / 4 ? realloc(buffer->memory, capacity) : NULL;
    if (!memory)
        return false;
    buffer->memory = memory;
    buffer->capacity = capacity;
    return true;
}

bool buffer_append(struct buffer *buffer, const void *data, size_t size) {
    uint8_t *room = buffer_reserve(buffer, size);
    if (room && size) {
        memcpy(room, data, size);
        buffer->end += size;
    }
    return room;
}

void buffer_free(struct buffer *buffer) {
    free(buffer->memory);
    *buffer = (struct buffer){0};
}
