/* The examples that stand on messages and collectives, run as a user would. */
#include "tests/harness.h"

#include <string.h>

SCENARIO(examples, sample_sort_prints_what_sort_does) {
    static const char ALPHABET[] = "aab\n\n\r\0\xff ";
    static const size_t SIZES[] = {0, 1, 3, 2 * MIB};
    uint64_t state = 1;
    char *text = malloc(2 * MIB);
    for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
        for (size_t at = 0; at < SIZES[i]; at++) /* with long common prefixes in its second half */
            text[at] = at > MIB && at % 50 < 40
                           ? 'x'
                           : ALPHABET[random_below(&state, sizeof ALPHABET - 1)];
        file_write("lines", text, SIZES[i]);
        EXITS(0, "sh", "-c",
              "slotcomm run -n 3 sample-sort lines >ours && LC_ALL=C sort lines | cmp - ours");
    }
    EXITS(0, "sh", "-c",
          "slotcomm run -n 3 --nodes 2 sample-sort lines >across && cmp ours across");
    SAYS(EXITS(1, "sample-sort", "missing"), errors, "missing");
    free(text);
}

SCENARIO(examples, particles_gives_the_same_checksum_after_a_death) {
    struct outcome calm = EXITS(0, "slotcomm", "run", "-n", "1", "particles");
    CHECK_CONTAINS(calm.output, "16384 particles, 200 steps, checksum ");
    CHECK_TEXT(EXITS(0, "slotcomm", "run", "-n", "5", "particles").output, calm.output);
    struct outcome struck =
        RUN("slotcomm", "run", "-n", "4", "--nodes", "2", "--keep-going", "particles", "2");
    CHECK_CONTAINS(struck.errors, "rank 2");
    CHECK_TEXT(struck.output, calm.output);
}

SCENARIO(examples, many_ranks_and_nodes_give_the_same_results) {
    EXITS(0, "sh", "-c",
          "seq 20000 >lines && slotcomm run -n 20 --nodes 5 sample-sort lines >ours && LC_ALL=C "
          "sort lines | cmp - ours");
}
