/* The bytes that the cases move. No two words are alike, so a skipped or misplaced copy shows. */
#include "bench.h"

#include <string.h>

static volatile uint64_t consumed;

uint64_t data_word(enum buffer_role role, int rank, size_t offset) {
    return (uint64_t)(role + 1) << 56 | (uint64_t)rank << 32 | offset;
}

static void fill(const struct buffer *buffer, enum buffer_role role) {
    uint64_t *words = (uint64_t *)buffer->data;
    for (size_t i = 0; i < bench.buffer_size / sizeof *words; i++)
        words[i] = data_word(role, bench.rank, i * sizeof *words);
}

void data_reset(void) {
    fill(&bench.out, BUFFER_OUT);
    fill(&bench.in, BUFFER_IN);
    fill(&bench.exposed, BUFFER_EXPOSED);
}

bool data_came_from(const void *data, enum buffer_role role, int rank, size_t offset, size_t size) {
    const uint64_t *words = data;
    for (size_t i = 0; i < size / sizeof *words; i++)
        if (words[i] != data_word(role, rank, offset + i * sizeof *words))
            return false;
    return true;
}

void data_consume(const char *data, size_t size) {
    uint64_t sum = 0;
    for (size_t offset = 0; offset + sizeof sum <= size; offset += CACHE_LINE) {
        uint64_t word;
        memcpy(&word, data + offset, sizeof word);
        sum += word;
    }
    consumed = sum;
}
