/* What the cases of slotcomm-bench share. A family of cases is one file that ends in BENCH_CASES.
 *
 * Point-to-point cases run between the first and the last rank, which are on different nodes
 * whenever there are several. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include <slotcomm.h>

enum { BUFFER_SIZE = 64 << 20, CACHE_LINE = 64, INDEX_COUNT = 4096 };
enum { TAG_TIMING, TAG_EXPOSED, TAG_FOR_CASES };

struct bench_case {
    const char *name;
    size_t bytes;
    void (*step)(size_t bytes);
    /* Whether this rank holds the data that the steps should have left. It is not timed. */
    bool (*check)(size_t bytes);
};

void bench_add_cases(const struct bench_case *cases, size_t count, bool by_default);

#define DEFINE_CASES(function, by_default, ...)                                                    \
    __attribute__((constructor)) static void function(void) {                                      \
        static const struct bench_case cases[] = {__VA_ARGS__};                                    \
        bench_add_cases(cases, sizeof cases / sizeof *cases, by_default);                          \
    }
#define BENCH_CASES(...) DEFINE_CASES(add_cases, true, __VA_ARGS__)
/* These run only when they are named. */
#define BENCH_CASES_ON_REQUEST(...) DEFINE_CASES(add_requested_cases, false, __VA_ARGS__)

enum buffer_role { BUFFER_OUT, BUFFER_IN, BUFFER_EXPOSED };

struct buffer {
    char *data;
    slotcomm_slot *slot; /* NULL if the data comes from malloc */
};

extern struct bench {
    slotcomm_session *session;
    slotcomm_group *group;
    int rank, size, last;
    struct buffer out, in, exposed;
    size_t buffer_size;
    slotcomm_slot *target;    /* the last rank's exposed buffer */
    int indices[INDEX_COUNT]; /* scattered: one out of each run of 16 */
    double own_seconds;       /* a case that times itself adds to this */
} bench;

/* bench.c */
_Noreturn void bench_fail(void);
void bench_open(bool heap, size_t buffer_size);
void bench_close(void);
/* Collective. For further sessions to import. */
slotcomm_token bench_target_token(void);

static inline void must(int result) {
    if (__builtin_expect(result != 0, 0))
        bench_fail();
}

/* Starts a transfer from the out buffer, by the call that suits its kind of memory. */
static inline void put_from_out(slotcomm_slot *dst, size_t dst_offset, size_t offset, size_t size) {
    if (bench.out.slot)
        must(slotcomm_memcpy(dst, dst_offset, bench.out.slot, offset, size));
    else
        must(slotcomm_put(dst, dst_offset, bench.out.data + offset, size));
}

/* data.c: before each case every buffer is filled with words that depend on its role, its rank and
 * the offset. Sizes and offsets are multiples of 8. */
void data_reset(void);
uint64_t data_word(enum buffer_role role, int rank, size_t offset);
bool data_came_from(const void *data, enum buffer_role role, int rank, size_t offset, size_t size);

/* Reads every cache line, as a program does with what it receives. */
void data_consume(const char *data, size_t size);

/* copy_cases.c: the step and the check of a plain put. */
void bench_put(size_t bytes);
bool bench_put_arrived(size_t bytes);

/* channel_cases.c: a channel from the first rank to the last. All ranks make both calls. */
struct bench_channel {
    slotcomm_channel *consumer;
    slotcomm_producer *producer;
    slotcomm_slot *slot; /* the producer's */
};

struct bench_channel bench_open_channel(size_t message_size);
void bench_close_channel(const struct bench_channel *channel);

/* collective_cases.c: for sparse exchanges whose ids are ranks. */
slotcomm_rank_of bench_rank_of;

/* timing.c */
double timing_now(void);
void timing_compute(double seconds);
double timing_batch(const struct bench_case *chosen, long steps);
double timing_seconds_per_step(const struct bench_case *chosen);

#endif
