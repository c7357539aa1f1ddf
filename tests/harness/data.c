#include "tests/harness/data.h"

#include "tests/harness/check.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static const uint64_t GOLDEN_RATIO = 0x9e3779b97f4a7c15;

/* The output function of the SplitMix64 generator. */
static uint64_t scramble(uint64_t value) {
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

static uint64_t pattern_word(size_t offset, uint64_t seed) {
    return scramble(seed * GOLDEN_RATIO + offset) | 0x0101010101010101;
}

void pattern_fill(void *data, size_t size, uint64_t seed) {
    size_t offset = 0;
    for (; offset + 8 <= size; offset += 8)
        memcpy((char *)data + offset, &(uint64_t){pattern_word(offset, seed)}, 8);
    if (offset < size)
        memcpy((char *)data + offset, &(uint64_t){pattern_word(offset, seed)}, size - offset);
}

bool pattern_holds(const void *data, size_t size, uint64_t seed) {
    void *expected = pattern_new(size, seed);
    bool same = size == 0 || memcmp(data, expected, size) == 0;
    free(expected);
    return same;
}

void *pattern_new(size_t size, uint64_t seed) {
    void *data = malloc(size ?: 1);
    REQUIRE(data);
    pattern_fill(data, size, seed);
    return data;
}

bool is_zero(const void *data, size_t size) {
    const char *bytes = data;
    return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

uint64_t random_below(uint64_t *state, uint64_t bound) {
    *state += GOLDEN_RATIO;
    return scramble(*state) % bound;
}

void file_write(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "we");
    REQUIRE(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

char *file_read(const char *path, size_t *size) {
    struct stat status;
    FILE *file = fopen(path, "re");
    REQUIRE(file && fstat(fileno(file), &status) == 0);
    size_t length = status.st_size;
    char *data = calloc(length + 1, 1);
    REQUIRE(data && fread(data, 1, length, file) == length);
    fclose(file);
    if (size)
        *size = length;
    return data;
}
