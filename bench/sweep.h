/* Sweeps time an operation at many sizes, to find sizes that take longer than larger ones.
 *
 * An operation's size is the span of the largest buffer that it touches on one rank. */
#ifndef BENCH_SWEEP_H
#define BENCH_SWEEP_H

#include "bench.h"

/* What the in and exposed buffers hold before the step that is checked. */
enum { UNTOUCHED = 0xa5 };
enum { TAG_SWEEP = 2000 };

struct sweep_operation {
    struct bench_case run; /* its check follows one step, and precedes the timing */
    void (*prepare)(size_t bytes);
    void (*finish)(void);
};

/* Where the present size begins in its source and in its destination. */
extern struct sweep_place {
    size_t from, to;
    const char *out; /* the three buffers at those offsets */
    char *in, *exposed;
} sweep;

/* Each list ends with an entry that has no name. */
extern const struct sweep_operation sweep_one_sided[], sweep_collectives[];

/* NULL past the last. */
const struct sweep_operation *sweep_operation(size_t index);
void sweep_open(bool heap);
void sweep_run(const struct sweep_operation *operation);

/* Each byte of an out buffer is a number that depends on its offset, plus the rank. These say
 * whether `data` is the sum of `terms` such numbers and `addend`, or one rank's bytes, from
 * `offset` past the source's start. */
bool sweep_holds_sum(const void *data, size_t offset, size_t size, int terms, int addend);
bool sweep_holds(const void *data, size_t offset, size_t size, int rank);

/* Whether the bytes on both sides of a destination are untouched. */
bool sweep_kept_within(const char *data, size_t size);

#endif
