/* shmem-random-access [LOG2_UPDATES [LOG2_WORDS]]: each PE applies atomic exclusive-ors to random
 * words of a table that is spread over all PEs. Prints the best round's time for one PE's update.
 */
#include "measure.h"

enum { ROUNDS = 5 };

struct table {
    uint64_t *words;
    size_t size; /* on each PE */
    uint64_t pes;
};

struct update {
    int pe;
    size_t index;
    uint64_t value;
};

static struct update next_update(const struct table *table, uint64_t *state) {
    uint64_t value = next_random(state);
    return (struct update){(int)((value >> 48) * table->pes >> 16),
                           (value >> 18) & (table->size - 1), value};
}

static double run_round(const struct table *table, size_t updates) {
    uint64_t state = (uint64_t)shmem_my_pe() + 1;
    double start = seconds_at_barrier();
    for (size_t i = 0; i < updates; i++) {
        struct update update = next_update(table, &state);
        shmem_uint64_atomic_xor(&table->words[update.index], update.value, update.pe);
    }
    return seconds_at_barrier() - start;
}

/* An odd number of rounds leaves what one does. Replaying every PE's updates here undoes it. */
static void check(const struct table *table, size_t updates) {
    int me = shmem_my_pe();
    for (uint64_t pe = 0; pe < table->pes; pe++) {
        uint64_t state = pe + 1;
        for (size_t i = 0; i < updates; i++) {
            struct update update = next_update(table, &state);
            if (update.pe == me)
                table->words[update.index] ^= update.value;
        }
    }
    for (size_t i = 0; i < table->size; i++)
        require(table->words[i] == i, "an update was lost");
}

int main(int argc, char **argv) {
    shmem_init();
    size_t updates = power_argument(argc, argv, 1, 18), size = power_argument(argc, argv, 2, 20);
    struct table table = {shmem_malloc(size * sizeof(uint64_t)), size, (uint64_t)shmem_n_pes()};
    require(table.words != NULL, "the table does not fit; raise SHMEM_SYMMETRIC_SIZE");
    for (size_t i = 0; i < size; i++)
        table.words[i] = i;

    double best = run_round(&table, updates);
    for (int round = 1; round < ROUNDS; round++) {
        double time = run_round(&table, updates);
        best = time < best ? time : best;
    }
    check(&table, updates);
    shmem_barrier_all();
    if (shmem_my_pe() == 0)
        printf("random_access %.1f ns\n", 1e9 * best / (double)updates);
    fflush(stdout);
    shmem_finalize();
    return 0;
}
