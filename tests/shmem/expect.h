/* For the OpenSHMEM programs that shmem_test.c runs. Each needs at least two PEs. */
#pragma once

#include <shmem.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect(condition, __FILE__, __LINE__, __func__, #condition)

static int me, pes, left, right;

static inline void expect(bool holds, const char *file, int line, const char *function,
                          const char *text) {
    if (holds)
        return;
    fprintf(stderr, "PE %d: %s:%d: %s: %s is false\n", me, file, line, function, text);
    shmem_global_exit(1);
}

static inline void begin(int thread_level) {
    int provided = -1;
    EXPECT(shmem_init_thread(thread_level, &provided) == 0 && provided == thread_level);
    me = shmem_my_pe();
    pes = shmem_n_pes();
    left = (me + pes - 1) % pes;
    right = (me + 1) % pes;
    EXPECT(pes >= 2);
}

/* For the table of types: calls the function that a family's macro has defined for a type. */
#define RUN_FOR(name, T, family) family##name();

/* Expands family(name, type) only after the table has been, since the generic forms need it too. */
#define DEFINE_FOR(column, family) RESCAN(SLOTCOMM_SHMEM_TYPES(column, LATER, family))
#define LATER(name, T, family) family NOTHING()(name, T)
#define NOTHING()
#define RESCAN(...) __VA_ARGS__
