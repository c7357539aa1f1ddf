/* Windows. */
#include "tests/harness.h"

#include <sys/mman.h>
#include <unistd.h>

static slotcomm_slot *part_of(slotcomm_window *window, int rank) {
    slotcomm_slot *part;
    OK(slotcomm_window_part(window, rank, &part));
    return part;
}

static size_t resident_bytes(void *data, size_t size) {
    size_t page = (size_t)getpagesize(), resident = 0;
    unsigned char *pages = malloc(size / page);
    REQUIRE(mincore(data, size, pages) == 0);
    for (size_t i = 0; i < size / page; i++)
        resident += (pages[i] & 1) * page;
    free(pages);
    return resident;
}

BEHAVIOUR(window, rounds_of_large_windows_start_empty_and_stay_sparse, .ranks = 3) {
    for (uint64_t round = 1; round <= 3; round++) {
        slotcomm_window *window;
        size_t flag, gap, cells;
        OK(slotcomm_window_create(me.group, GIB / 2, &window));
        OK(slotcomm_window_carve(window, 8, 0, &flag));
        OK(slotcomm_window_carve(window, GIB / 4, 0, &gap));
        OK(slotcomm_window_carve(window, 8 * (size_t)me.size, 4096, &cells));
        FAILS_SAYING(slotcomm_window_carve(window, GIB / 4, 0, &gap), SLOTCOMM_ELIMIT, "full");
        CHECK(flag == 0 && gap == 64 && cells == GIB / 4 + 4096);
        for (int rank = 0; rank < me.size; rank++)
            OK(slotcomm_put(part_of(window, rank), cells + 8 * (size_t)me.rank,
                            &(uint64_t){round + me.rank}, 8));
        OK(slotcomm_window_raise(window, &(slotcomm_signal){.offset = flag, 1, .add = true}));
        OK(slotcomm_await(
            &(slotcomm_condition){.slot = part_of(window, me.rank), flag, SLOTCOMM_EQ, me.size},
            NULL));
        char *data = slotcomm_window_data(window);
        for (int rank = 0; rank < me.size; rank++)
            CHECK_EQUAL(((uint64_t *)(data + cells))[rank], round + rank);
        CHECK(daemons_use_adapter() || resident_bytes(data, GIB / 2) <= 8 * MIB);
        OK(slotcomm_window_free(window));
    }
}

BEHAVIOUR(window, a_late_write_misses_the_next_one_and_bad_input_fails_everywhere, .ranks = 2) {
    slotcomm_window *old, *next;
    slotcomm_slot *part;
    FAILS_SAYING(slotcomm_window_create(me.group, 64 + (size_t)me.rank, &old), SLOTCOMM_EMISMATCH,
                 "size");
    FAILS(slotcomm_window_create(me.group, me.rank ? SIZE_MAX / 4 : 64, &old), SLOTCOMM_ENOMEM);
    OK(slotcomm_set_timeout(me.session, me.rank ? 0 : 100));
    if (me.rank == 0)
        FAILS(slotcomm_window_create(me.group, 64, &old), SLOTCOMM_ETIMEDOUT);
    OK(slotcomm_set_timeout(me.session, 0));
    meet();
    OK(slotcomm_window_create(me.group, 64, &old));
    FAILS(slotcomm_window_part(old, 2, &part), SLOTCOMM_EINVAL);
    FAILS(slotcomm_window_carve(old, 8, 3, &(size_t){0}), SLOTCOMM_EINVAL);
    part = part_of(old, 1);
    meet();
    if (me.rank == 1)
        OK(slotcomm_window_free(old));
    OK(slotcomm_window_create(me.group, 64, &next));
    if (me.rank == 0)
        FAILS(try_write(part), SLOTCOMM_ESTALE);
    meet();
    CHECK(is_zero(slotcomm_window_data(next), 64));
}

BEHAVIOUR(window, a_death_ends_waits_and_is_named, .ranks = 3) {
    slotcomm_window *window;
    slotcomm_slot *part;
    OK(slotcomm_window_create(me.group, 8, &window));
    meet();
    if (me.rank == 2)
        kill_rank(2);
    FAILS_SAYING(
        slotcomm_await(&(slotcomm_condition){.slot = part_of(window, 0), 0, SLOTCOMM_NE, 0}, NULL),
        SLOTCOMM_EDEAD, name_of(2));
    FAILS_SAYING(slotcomm_window_part(window, 2, &part), SLOTCOMM_EDEAD, name_of(2));
}
