/* The examples and the benchmark, run as a user would. */
#include "tests/harness.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

SCENARIO(examples, heat_paints_a_picture_by_itself) {
    static const char header[] = "P6\n320 200\n255\n";
    unsetenv("SLOTCOMM_GROUP");
    unsetenv("SLOTCOMM_RANK");
    unsetenv("SLOTCOMM_SIZE");
    SAYS(EXITS(0, "heat"), output, "heat.ppm");
    size_t size, row = 3 * 320;
    char *picture = file_read("heat.ppm", &size), *pixels = picture + strlen(header);
    CHECK(strncmp(picture, header, strlen(header)) == 0 && size == strlen(header) + 200 * row);
    /* Warm where the four tiles of a larger job meet, and cold in a corner. */
    CHECK(!is_zero(pixels + 100 * row + row / 2, 3) && is_zero(pixels + 200 * row - 3, 3));
    free(picture);
}

SCENARIO(examples, heat_gives_the_same_bytes_for_any_ranks_and_nodes) {
    EXITS(0, "slotcomm", "run", "-n", "1", "heat", "alone.ppm");
    EXITS(0, "slotcomm", "run", "-n", "7", "heat", "strips.ppm");
    EXITS(0, "slotcomm", "run", "-n", "4", "--nodes", "2", "heat", "two.ppm");
    EXITS(0, "slotcomm", "run", "-n", "9", "--nodes", "3", "heat", "three.ppm");
    EXITS(0, "cmp", "alone.ppm", "strips.ppm");
    EXITS(0, "cmp", "alone.ppm", "two.ppm");
    EXITS(0, "cmp", "alone.ppm", "three.ppm");
}

SCENARIO(examples, heat_reports_a_picture_that_it_cannot_write) {
    SAYS(EXITS(1, "slotcomm", "run", "-n", "2", "heat", "nowhere/heat.ppm"), errors,
         "nowhere/heat.ppm");
}

BEHAVIOUR(examples, share_file_hands_over_a_file_while_it_is_offered) {
    static const size_t sizes[] = {0, 9 * MIB + 1};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        char *data = pattern_new(sizes[i], 1);
        file_write("original", data, sizes[i]);
        free(data);

        setenv("SLOTCOMM_SOCKET", daemon_of(0)->socket, true);
        struct program offer = START("share-file", "offer", "original");
        const char *token = program_read_line(&offer);
        setenv("SLOTCOMM_SOCKET", daemon_of(me.node_count - 1)->socket, true);
        EXITS(0, "share-file", "fetch", token, "copy");
        EXITS(0, "cmp", "original", "copy");

        kill(offer.pid, SIGINT);
        outcome_check(HERE, program_finish(offer), 0);
        SAYS(EXITS(1, "share-file", "fetch", token, "too-late"), errors, "stale");
        CHECK(access("too-late", F_OK) != 0);
    }
}

SCENARIO(examples, share_file_explains_bad_input) {
    SAYS(EXITS(2, "share-file"), errors, "Usage");
    SAYS(EXITS(1, "share-file", "offer", "missing"), errors, "missing");
    SAYS(EXITS(1, "share-file", "offer", "."), errors, "regular file");
    SAYS(EXITS(1, "share-file", "fetch", "no-token", "copy"), errors, "malformed");
}

SCENARIO(examples, the_benchmark_checks_its_data_and_prints_the_named_cases) {
    struct outcome outcome = EXITS(0, "slotcomm", "run", "-n", "2", "slotcomm-bench", "--heap",
                                   "put_burst_1024x8", "exchange_keys");
    CHECK_CONTAINS(outcome.output, "put_burst_1024x8 ");
    CHECK_CONTAINS(outcome.output, "\nexchange_keys ");
    CHECK(strstr(outcome.output, "barrier") == NULL);
    SAYS(EXITS(2, "slotcomm-bench", "warp_speed"), errors, "warp_speed");
}

SCENARIO(examples, the_sweep_checks_odd_sizes_across_nodes) {
    struct outcome outcome = EXITS(0, "env", "SLOTCOMM_SWEEP_MIB=1", "slotcomm", "run", "-n", "3",
                                   "--nodes", "2", "slotcomm-bench", "--sweep", "alltoallv");
    CHECK_CONTAINS(outcome.output, "alltoallv 8 ");
    CHECK_CONTAINS(outcome.output, "\nalltoallv 1048575 ");
    SAYS(EXITS(2, "slotcomm-bench", "--sweep", "put_8"), errors, "no operation 'put_8'");
    SAYS(EXITS(2, "slotcomm-bench", "put_8=7"), errors, "no case 'put_8=7'");
}
