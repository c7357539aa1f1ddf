/* What the OpenSHMEM benchmarks share. It needs no more than version 1.4, so that other libraries
 * can run them too. */
#pragma once

#include <shmem.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline double seconds_at_barrier(void) {
    shmem_barrier_all();
    return seconds();
}

/* Its high bits are the random ones. */
static inline uint64_t next_random(uint64_t *state) {
    return *state = *state * 6364136223846793005U + 1442695040888963407U;
}

static inline void require(int condition, const char *complaint) {
    if (condition)
        return;
    fprintf(stderr, "PE %d: %s\n", shmem_my_pe(), complaint);
    shmem_global_exit(1);
}

/* The argument at `index`, as a power of two. */
static inline size_t power_argument(int argc, char **argv, int index, long exponent) {
    char *end = NULL;
    if (argc > index)
        exponent = strtol(argv[index], &end, 10);
    require(exponent > 0 && exponent <= 30 && !(end && *end),
            "each argument is an exponent from 1 to 30");
    return (size_t)1 << exponent;
}
