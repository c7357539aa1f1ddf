/* The benchmark cases as an experienced MPI user writes them: the peer's side of every ratio.
 *
 * Usage: cases CASE[=BYTES]...     Prints "CASE MICROSECONDS" on rank 0.
 * Point-to-point cases run between the first and the last rank, which are on different
 * nodes whenever there are several. Each figure is the median of five timed batches.
 * Messages and collectives produce what they send and consume what they receive, as real
 * programs do: otherwise a copy within a node would never leave one core's cache. */
#include <err.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WINDOW = 64 << 20, BURST = 1024, INDICES = 4096, CACHE_LINE = 64, SPARSE_FANOUT = 2 };
static const double BATCH_SECONDS = 0.04, HOPELESS_SECONDS = 0.3, COMPUTE_SECONDS = 0.005;

static int rank, size, last, indices[INDICES];
static char *exposed, *out, *in;
static MPI_Win win, lock_win;
static MPI_Datatype scattered;
static double own_timing; /* where a case times itself, the seconds that it counted */
static volatile uint64_t consumed;

static void produce(size_t n) {
    static double step;
    double value = ++step + rank;
    for (size_t i = 0; i < n; i += CACHE_LINE)
        memcpy(out + i, &value, sizeof value);
}

static void consume(const char *data, size_t n) {
    uint64_t sum = 0, word;
    for (size_t i = 0; i < n; i += CACHE_LINE)
        memcpy(&word, data + i, sizeof word), sum += word;
    consumed = sum;
}

static uint32_t mix(uint32_t x) {
    x = (x ^ x >> 16) * 0x45d9f3bU;
    x = (x ^ x >> 16) * 0x45d9f3bU;
    return x ^ x >> 16;
}

static void put(size_t n) {
    if (rank != 0)
        return;
    MPI_Put(out, n, MPI_BYTE, last, 0, n, MPI_BYTE, win);
    MPI_Win_flush(last, win);
}

static void get(size_t n) {
    if (rank != 0)
        return;
    MPI_Get(in, n, MPI_BYTE, last, 0, n, MPI_BYTE, win);
    MPI_Win_flush(last, win);
}

static void put_burst(size_t n) {
    if (rank != 0)
        return;
    for (int i = 0; i < BURST; i++)
        MPI_Put(out + i * n, n, MPI_BYTE, last, (MPI_Aint)indices[i] * 8, n, MPI_BYTE, win);
    MPI_Win_flush(last, win);
}

static void put_indexed(size_t unused) {
    (void)unused;
    if (rank != 0)
        return;
    MPI_Put(out, 1, scattered, last, 0, 1, scattered, win);
    MPI_Win_flush(last, win);
}

static void accumulate(size_t n) {
    if (rank != 0)
        return;
    MPI_Accumulate(out, n / 4, MPI_FLOAT, last, 0, n / 4, MPI_FLOAT, MPI_SUM, win);
    MPI_Win_flush(last, win);
}

static void fetch_add(size_t unused) {
    (void)unused;
    if (rank != 0)
        return;
    int64_t one = 1, before;
    MPI_Fetch_and_op(&one, &before, MPI_INT64_T, last, 0, MPI_SUM, win);
    MPI_Win_flush(last, win);
}

static void locked_update(size_t unused) {
    (void)unused;
    if (rank != 0)
        return;
    int64_t value;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, last, 0, lock_win);
    MPI_Get(&value, 1, MPI_INT64_T, last, 0, 1, MPI_INT64_T, lock_win);
    MPI_Win_flush(last, lock_win);
    value++;
    MPI_Put(&value, 1, MPI_INT64_T, last, 0, 1, MPI_INT64_T, lock_win);
    MPI_Win_unlock(last, lock_win);
}

/* One get and flush, timed while its target computes for 5 ms without calling the library. */
static void get_busy_target(size_t n) {
    MPI_Barrier(MPI_COMM_WORLD);
    double released = MPI_Wtime();
    double busy = rank == last ? COMPUTE_SECONDS : rank == 0 ? COMPUTE_SECONDS / 10 : 0;
    while (MPI_Wtime() - released < busy) {
    }
    double start = MPI_Wtime();
    get(n);
    own_timing += MPI_Wtime() - start;
}

static void send_to(int peer, size_t n) {
    produce(n);
    MPI_Send(out, n, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
}

static void receive_from(int peer, size_t n) {
    MPI_Recv(in, n, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    consume(in, n);
}

static void ping_pong(size_t n) {
    if (rank == 0)
        send_to(last, n), receive_from(last, n);
    if (rank == last)
        receive_from(0, n), send_to(0, n);
}

static void barrier(size_t unused) {
    (void)unused;
    MPI_Barrier(MPI_COMM_WORLD);
}

static void bcast(size_t n) {
    if (rank == 0)
        produce(n);
    MPI_Bcast(out, n, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (rank != 0)
        consume(out, n);
}

static void allreduce(size_t n) {
    produce(n);
    MPI_Allreduce(out, in, n / 8, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    consume(in, n);
}

static void allgather(size_t n) {
    produce(n);
    MPI_Allgather(out, n, MPI_BYTE, in, n, MPI_BYTE, MPI_COMM_WORLD);
    consume(in, n * size);
}

static void alltoall(size_t n) {
    produce(n * size);
    MPI_Alltoall(out, n, MPI_BYTE, in, n, MPI_BYTE, MPI_COMM_WORLD);
    consume(in, n * size);
}

/* Every rank sends up to n bytes to two others, which do not know that they are coming (the NBX
 * algorithm). Destinations and sizes change with every round. */
static void sparse(size_t n) {
    static uint32_t round;
    uint32_t choice = mix(++round * size + rank);
    int tag = 1 + round % 2, fanout = last < SPARSE_FANOUT ? last : SPARSE_FANOUT;
    int sent = 0, done = 0, arrived, bytes;
    MPI_Request sends[SPARSE_FANOUT], everyone_sent;
    MPI_Status status, statuses[SPARSE_FANOUT];
    produce(n * fanout);
    for (int i = 0; i < fanout; i++) {
        int to = (rank + 1 + (choice % last + i) % last) % size;
        bytes = CACHE_LINE * (1 + mix(choice + i) % (n / CACHE_LINE));
        MPI_Issend(out + i * n, bytes, MPI_BYTE, to, tag, MPI_COMM_WORLD, &sends[i]);
    }
    while (!done) {
        MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &arrived, &status);
        if (arrived) {
            MPI_Get_count(&status, MPI_BYTE, &bytes);
            MPI_Recv(in, bytes, MPI_BYTE, status.MPI_SOURCE, tag, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
            consume(in, bytes);
        } else if (sent) {
            MPI_Test(&everyone_sent, &done, MPI_STATUS_IGNORE);
        } else {
            MPI_Testall(fanout, sends, &sent, statuses);
            if (sent)
                MPI_Ibarrier(MPI_COMM_WORLD, &everyone_sent);
        }
    }
} // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): it does not know that a test ends a request

/* Allocate a slot on every rank, make it reachable by all, write to the next rank's, give it back.
 */
static void exchange_keys(size_t n) {
    char *base;
    MPI_Win fresh;
    MPI_Win_allocate(n, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &fresh);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, fresh);
    MPI_Put(out, 8, MPI_BYTE, (rank + 1) % size, 0, 8, MPI_BYTE, fresh);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, fresh);
    consume(base, 8);
    MPI_Win_free(&fresh);
}

static const struct bench_case {
    const char *name;
    void (*step)(size_t);
    size_t bytes;
} cases[] = {
    {"put_8", put, 8},
    {"get_8", get, 8},
    {"put_64k", put, 64 << 10},
    {"put_1m", put, 1 << 20},
    {"put_64m", put, WINDOW},
    {"get_1m", get, 1 << 20},
    {"put_burst_1024x8", put_burst, 8},
    {"put_indexed_4096x8", put_indexed, 0},
    {"accumulate_1m", accumulate, 1 << 20},
    {"fetch_add", fetch_add, 0},
    {"locked_update", locked_update, 0},
    {"get_busy_target", get_busy_target, 8},
    {"ping_pong_8", ping_pong, 8},
    {"ping_pong_64k", ping_pong, 64 << 10},
    {"ping_pong_1m", ping_pong, 1 << 20},
    {"barrier", barrier, 0},
    {"bcast_1m", bcast, 1 << 20},
    {"allreduce_8", allreduce, 8},
    {"allreduce_1m", allreduce, 1 << 20},
    {"allgather_64k", allgather, 64 << 10},
    {"alltoall_1k", alltoall, 1 << 10},
    {"alltoall_256k", alltoall, 256 << 10},
    {"sparse_4k", sparse, 4 << 10},
    {"exchange_keys", exchange_keys, 64 << 10},
};

static double time_batch(const struct bench_case *c, long steps) {
    MPI_Barrier(MPI_COMM_WORLD);
    own_timing = 0;
    double start = MPI_Wtime();
    for (long i = 0; i < steps; i++)
        c->step(c->bytes);
    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = MPI_Wtime() - start;
    MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return seconds;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(const struct bench_case *c) {
    long steps = 1;
    double batches[5];
    time_batch(c, 1);
    while (time_batch(c, steps) < BATCH_SECONDS)
        steps *= 2;
    int count = 0;
    for (double seconds = 0; count < 5 && seconds < HOPELESS_SECONDS; count++) {
        seconds = time_batch(c, steps);
        batches[count] = (own_timing > 0 ? own_timing : seconds) / steps;
    }
    qsort(batches, count, sizeof *batches, by_value);
    if (rank == 0)
        printf("%s %.4f\n", c->name, batches[(count - 1) / 2] * 1e6), fflush(stdout);
}

static void measure_named(const char *word) {
    size_t length = strcspn(word, "=");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        size_t bytes = word[length] ? strtoul(word + length + 1, NULL, 10) : cases[i].bytes;
        if (strlen(cases[i].name) == length && !strncmp(cases[i].name, word, length) &&
            bytes <= WINDOW) {
            measure(&(struct bench_case){word, cases[i].step, bytes});
            return;
        }
    }
    errx(2, "there is no case '%s'", word);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    last = size - 1;

    uint32_t random = 1;
    for (int i = 0; i < INDICES; i++) { /* one element out of each run of 16 */
        random = random * 1664525U + 1013904223U;
        indices[i] = i * 16 + (random >> 28);
    }
    MPI_Type_create_indexed_block(INDICES, 1, indices, MPI_DOUBLE, &scattered);
    MPI_Type_commit(&scattered);

    void *lock_base;
    MPI_Alloc_mem(WINDOW, MPI_INFO_NULL, &out);
    MPI_Alloc_mem(WINDOW, MPI_INFO_NULL, &in);
    MPI_Win_allocate(WINDOW, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &win);
    MPI_Win_allocate(64, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &lock_base, &lock_win);
    memset(out, 0x3c, WINDOW);
    memset(in, 0x3c, WINDOW);
    memset(exposed, 0x3c, WINDOW);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, win);

    for (int i = 1; i < argc; i++)
        measure_named(argv[i]);

    MPI_Win_unlock_all(win);
    MPI_Win_free(&lock_win);
    MPI_Win_free(&win);
    return MPI_Finalize();
}
