/* Bytes to move, and ways to recognise them. */
#ifndef TESTS_HARNESS_DATA_H
#define TESTS_HARNESS_DATA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

/* A pattern depends on the seed and on the distance from `data`, and has no zero byte. */
void pattern_fill(void *data, size_t size, uint64_t seed);
bool pattern_holds(const void *data, size_t size, uint64_t seed);

/* From malloc. */
void *pattern_new(size_t size, uint64_t seed);

bool is_zero(const void *data, size_t size);

/* The same numbers for the same first state, on every rank and machine. */
uint64_t random_below(uint64_t *state, uint64_t bound);

void file_write(const char *path, const void *data, size_t size);

/* Gives the bytes and a NUL, from malloc. `size` may be NULL. */
char *file_read(const char *path, size_t *size);

#endif
