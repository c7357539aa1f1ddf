#include "proto/ring.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

enum { CAPACITY = 1024, LARGEST = 256, GUARD = 0x5a };

Test(ring, gives_back_every_record_whole_and_in_order) {
    static _Alignas(8) uint8_t ring[CAPACITY + LARGEST + 1] = {[CAPACITY + LARGEST] = GUARD};
    uint64_t tail = 0, head = 0;
    uint8_t written = 0, read = 0;
    unsigned seed = 1, refusals = 0;
    for (int turn = 0; turn < 200000; turn++) {
        uint32_t size = RING_ALIGNMENT * (1 + rand_r(&seed) % (LARGEST / RING_ALIGNMENT));
        bool produces = rand_r(&seed) % 100 < (turn / 1000 % 2 ? 30 : 70);
        if (produces && ring_room_needs(CAPACITY, tail, size) > head) {
            refusals++;
        } else if (produces) {
            uint8_t *record = ring_prepare(ring, CAPACITY, tail, size);
            memset(record + sizeof size, ++written, size - sizeof size);
            ring_publish(record, size);
            tail = ring_next(CAPACITY, tail, size);
        } else if ((size = ring_peek(ring, CAPACITY, head))) {
            const uint8_t *record = ring + ring_offset(CAPACITY, head);
            read++;
            if (record[sizeof size] != read || record[size - 1] != read)
                cr_assert_fail("record %u was overwritten in turn %d", read, turn);
            head = ring_next(CAPACITY, head, size);
        } else if (head != tail) {
            cr_assert_fail("a record was hidden in turn %d", turn);
        }
    }
    cr_assert(refusals > 0 && head > (uint64_t)1000 * CAPACITY &&
              ring[CAPACITY + LARGEST] == GUARD);
}
