/* Runs a target without libFuzzer: on its seeds, on a fixed set of damaged copies, and on files.
 *
 *     fuzz-replay TARGET [FILE...]
 *     fuzz-replay TARGET --write-seeds DIRECTORY */
#include "tests/fuzz/targets/target.h"

#include <stdio.h>
#include <stdlib.h>

enum { DAMAGED_COPIES = 200, MOST_DAMAGE = 4, LONGEST_FILE = 1 << 20 };

static void write_seeds(const char *directory) {
    for (size_t i = 0; i < seed_count(); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/seed-%zu", directory, i);
        FILE *file = fopen(path, "wbe");
        EXPECT(file && fwrite(seed_at(i).data, seed_at(i).size, 1, file) == 1 && !fclose(file));
    }
}

static void run_file(const struct target *target, const char *path) {
    static uint8_t bytes[LONGEST_FILE];
    FILE *file = fopen(path, "rbe");
    EXPECT(file);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    fprintf(stderr, "%s\n", path);
    target->run((struct bytes){bytes, size});
}

static void run_damaged(const struct target *target, struct bytes seed, unsigned short state[3]) {
    struct buffer copy = {0};
    EXPECT(buffer_append(&copy, seed.data, seed.size));
    for (long left = nrand48(state) % MOST_DAMAGE; left >= 0; left--) {
        size_t place = nrand48(state) % seed.size;
        buffer_data(&copy)[place] ^= 1 << nrand48(state) % NBBY;
    }
    target->run(bytes_in(&copy));
    buffer_free(&copy);
}

int main(int argc, char **argv) {
    const struct target *target = target_open(argv[1]);
    target->make_seeds();
    if (argc == 4 && strcmp(argv[2], "--write-seeds") == 0) {
        write_seeds(argv[3]);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < seed_count(); i++)
        target->run(seed_at(i));
    unsigned short state[3] = {1};
    for (size_t i = 0; i < DAMAGED_COPIES; i++)
        run_damaged(target, seed_at(i % seed_count()), state);
    for (int i = 2; i < argc; i++)
        run_file(target, argv[i]);
    return EXIT_SUCCESS;
}
