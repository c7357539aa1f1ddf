/* shmem-bucket-sort [LOG2_KEYS]: each PE draws keys, sends each to the PE that owns its range, and
 * sorts what it gets by counting. Prints the best round's time, and that of its exchange. */
#include "measure.h"
#include <string.h>

enum { ROUNDS = 15, RANGE = 1 << 16 /* of keys on each PE */ };

static long long received, balance;

struct sort {
    size_t count, capacity;
    int pe, pes;
    uint32_t *keys, *outgoing, *incoming, *sorted;
    size_t *ends; /* of each PE's bucket in `outgoing` */
};

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    require(memory != NULL, "out of memory");
    return memory;
}

/* Orders keys by their 16 bits from `shift` on, and leaves the end of each value in `ends`. */
static inline void distribute(uint32_t *to, const uint32_t *from, size_t count, size_t *ends,
                              size_t digits, unsigned shift) {
    memset(ends, 0, digits * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[from[i] >> shift & (RANGE - 1)]++;
    for (size_t digit = 0, start = 0; digit < digits; digit++) {
        size_t size = ends[digit];
        ends[digit] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++)
        to[ends[from[i] >> shift & (RANGE - 1)]++] = from[i];
}

static void exchange(const struct sort *sort) {
    for (int step = 1; step <= sort->pes; step++) {
        int pe = (sort->pe + step) % sort->pes;
        size_t start = pe ? sort->ends[pe - 1] : 0, count = sort->ends[pe] - start;
        size_t place = (size_t)shmem_longlong_atomic_fetch_add(&received, (long long)count, pe);
        require(place + count <= sort->capacity, "a bucket overflows; sort more keys");
        shmem_putmem(sort->incoming + place, sort->outgoing + start, count * sizeof(uint32_t), pe);
    }
}

static void check(const struct sort *sort) {
    long long surplus = 0;
    for (size_t i = 0; i < (size_t)received; i++) {
        require(sort->sorted[i] / RANGE == (uint32_t)sort->pe &&
                    (!i || sort->sorted[i - 1] <= sort->sorted[i]),
                "a key is out of order");
        surplus += sort->sorted[i] + 1LL;
    }
    for (size_t i = 0; i < sort->count; i++)
        surplus -= sort->keys[i] + 1LL;
    shmem_longlong_atomic_add(&balance, surplus, 0);
    received = 0;
    shmem_barrier_all();
    require(balance == 0, "keys were lost or changed");
}

int main(int argc, char **argv) {
    static size_t key_ends[RANGE];
    shmem_init();
    struct sort sort = {
        .count = power_argument(argc, argv, 1, 20), .pe = shmem_my_pe(), .pes = shmem_n_pes()};
    sort.capacity = 2 * sort.count;
    sort.incoming = shmem_malloc(sort.capacity * sizeof(uint32_t));
    require(sort.incoming != NULL, "the keys do not fit; raise SHMEM_SYMMETRIC_SIZE");
    sort.keys = allocate(2 * sort.count + sort.capacity, sizeof(uint32_t));
    sort.outgoing = sort.keys + sort.count;
    sort.sorted = sort.outgoing + sort.count;
    sort.ends = allocate((size_t)sort.pes, sizeof(size_t));

    uint64_t state = (uint64_t)sort.pe + 1;
    double best = 0, best_exchange = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < sort.count; i++)
            sort.keys[i] =
                (uint32_t)((next_random(&state) >> 32) * (uint64_t)sort.pes * RANGE >> 32);
        double start = seconds_at_barrier();
        distribute(sort.outgoing, sort.keys, sort.count, sort.ends, (size_t)sort.pes, 16);
        double bucketed = seconds_at_barrier();
        exchange(&sort);
        double exchanging = seconds_at_barrier() - bucketed;
        distribute(sort.sorted, sort.incoming, (size_t)received, key_ends, RANGE, 0);
        double time = seconds_at_barrier() - start;
        best = !round || time < best ? time : best;
        best_exchange = !round || exchanging < best_exchange ? exchanging : best_exchange;
        check(&sort);
    }
    shmem_barrier_all();
    if (sort.pe == 0)
        printf("bucket_sort %.3f ms, exchange %.3f ms\n", 1e3 * best, 1e3 * best_exchange);
    fflush(stdout);
    free(sort.keys);
    free(sort.ends);
    shmem_finalize();
    return 0;
}
