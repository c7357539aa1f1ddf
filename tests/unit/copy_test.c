#include "proto/copy.h"

#include <criterion/criterion.h>
#include <stdlib.h>

Test(copy, equals_memmove_for_any_size_and_overlap) {
    enum { ROOM = 2 << 20 };
    static const int BOUNDS[] = {20, 5000, ROOM / 2};
    static uint8_t ours[ROOM], theirs[ROOM];
    unsigned seed = 1;
    for (size_t i = 0; i < ROOM; i++)
        ours[i] = theirs[i] = (uint8_t)rand_r(&seed);
    for (int turn = 0; turn < 900; turn++) {
        int bound = BOUNDS[turn % 3];
        size_t size = rand_r(&seed) % bound, to = rand_r(&seed) % bound,
               from = rand_r(&seed) % bound;
        copy_bytes(ours + to, ours + from, size);
        memmove(theirs + to, theirs + from, size);
        cr_assert(memcmp(ours, theirs, 2 * (size_t)bound) == 0, "%zu bytes from %zu to %zu", size,
                  from, to);
    }
}

Test(copy, a_detour_moves_exactly_its_bytes_or_none) {
    enum { ROOM = 128 << 10 };
    static uint8_t source[2 * ROOM], ours[2 * ROOM], theirs[2 * ROOM];
    unsigned seed = 1;
    for (size_t i = 0; i < sizeof source; i++)
        source[i] = (uint8_t)rand_r(&seed);
    for (int turn = 0; turn < 200; turn++) {
        size_t size = rand_r(&seed) % ROOM, from = rand_r(&seed) % 4096,
               to = ((uintptr_t)source + from - (uintptr_t)ours) % 4096 + turn % 100;
        if (copy_by_detour(ours + to, source + from, size))
            memcpy(theirs + to, source + from, size);
        cr_assert(memcmp(ours, theirs, sizeof ours) == 0, "%zu bytes from %zu to %zu", size, from,
                  to);
    }
}
