/* Turning private memory into slots and back. */
#include "tests/harness.h"

#include <string.h>
#include <sys/mman.h>

static slotcomm_slot *adopted(void *data, size_t size) {
    slotcomm_slot *slot;
    OK(slotcomm_adopt(me.session, data, size, &slot));
    CHECK(slotcomm_slot_data(slot) == data && slotcomm_slot_size(slot) == size);
    return slot;
}

static char *map_private(void *address, size_t size) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0);
    char *pages = mmap(address, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    CHECK(pages != MAP_FAILED);
    return pages;
}

/* Rank 1 adopts the middle of its memory; rank 0 reads and overwrites that. */
static void lend_middle(char *memory, size_t size) {
    enum { MARGIN = 21 };
    char *middle = memory + MARGIN;
    size -= 2 * MARGIN;
    pattern_fill(memory, MARGIN, 1);
    pattern_fill(middle, size, 2);
    pattern_fill(middle + size, MARGIN, 3);
    slotcomm_slot *slot =
        share_slot(1, me.rank == 1 ? adopted(middle, size) : NULL, SLOTCOMM_READ_WRITE);
    if (me.rank == 0) {
        memset(middle, 0, size);
        OK(flushed(slotcomm_get(middle, slot, 0, size)));
        CHECK(pattern_holds(middle, size, 2));
        FAILS(slotcomm_put(slot, size, "x", 1), SLOTCOMM_ERANGE);
        pattern_fill(middle, size, 4);
        OK(flushed(slotcomm_put(slot, 0, middle, size)));
    } else {
        OK(slotcomm_fence_slot(slot, 1, 1));
        CHECK(pattern_holds(middle, size, 4));
    }
    meet();
    OK(slotcomm_release(slot));
    CHECK(pattern_holds(memory, MARGIN, 1) && pattern_holds(middle, size, 4) &&
          pattern_holds(middle + size, MARGIN, 3));
}

BEHAVIOUR(adopt, heap_memory_keeps_its_address_and_bytes, .ranks = 2) {
    static const size_t sizes[] = {50, 5000, 3 * MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        char *memory = pattern_new(sizes[i], 0);
        lend_middle(memory, sizes[i]);
        free(memory);
    }
}

BEHAVIOUR(adopt, mapped_memory_keeps_its_address_and_bytes, .ranks = 2) {
    lend_middle(map_private(NULL, MIB), MIB);
}

BEHAVIOUR(adopt, globals_keep_their_address_and_bytes, .ranks = 2) {
    static char zeroed[10000], initialised[100] = "not in bss";
    lend_middle(zeroed, sizeof zeroed);
    lend_middle(initialised, sizeof initialised);
}

BEHAVIOUR(adopt, adopted_memory_is_a_source_and_a_destination, .ranks = 2) {
    slotcomm_slot *far = share_pattern(1, MIB, 1, SLOTCOMM_READ_WRITE);
    if (me.rank == 1)
        return;
    char *memory = map_private(NULL, 2 * MIB) + 3;
    slotcomm_slot *slot = adopted(memory, MIB);
    OK(flushed(slotcomm_memcpy(slot, 0, far, 0, MIB)));
    CHECK(pattern_holds(memory, MIB, 1));
    memset(memory, 7, MIB);
    OK(flushed(slotcomm_memcpy(far, 0, slot, 0, MIB)));
    CHECK_EQUAL(read_word(far, MIB - 8), 0x0707070707070707);
}

BEHAVIOUR(adopt, neighbours_on_one_page_come_and_go_independently, .ranks = 2) {
    enum { COUNT = 5, WORDS = 375, SIZE = 8 * WORDS };
    static const size_t order[COUNT] = {2, 0, 3, 4, 1};
    uint64_t *words = (uint64_t *)map_private(NULL, COUNT * SIZE);
    slotcomm_slot *slots[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        size_t part = order[COUNT - 1 - i];
        slots[part] = share_slot(1, me.rank == 1 ? adopted(words + part * WORDS, SIZE) : NULL,
                                 SLOTCOMM_READ_WRITE);
    }
    for (size_t round = 0; round < COUNT; round++) {
        for (size_t i = round; i < COUNT && me.rank == 0; i++) {
            write_word(slots[order[i]], 0, round + 1);
            write_word(slots[order[i]], SIZE - 8, round + 1);
        }
        meet();
        OK(slotcomm_release(slots[order[round]]));
        for (size_t i = 0; i < COUNT && me.rank == 1; i++) {
            uint64_t *part = words + order[i] * WORDS, last_write = (i < round ? i : round) + 1;
            CHECK(part[0] == last_write && part[WORDS - 1] == last_write);
        }
        meet();
    }
}

BEHAVIOUR(adopt, the_same_address_adopted_again_has_the_new_bytes, .ranks = 2) {
    uint64_t *memory = (uint64_t *)map_private(NULL, 64 * KIB);
    slotcomm_slot *earlier = NULL;
    slotcomm_token token;
    for (uint64_t round = 1; round <= 3; round++) {
        memory[0] = round;
        slotcomm_slot *own = adopted(memory, 64 * KIB);
        slotcomm_token fresh = share_token(1, own, SLOTCOMM_READ_WRITE);
        if (earlier) {
            FAILS(try_write(earlier), SLOTCOMM_ESTALE);
            FAILS(slotcomm_import(me.session, &token, &earlier), SLOTCOMM_ESTALE);
        }
        slotcomm_slot *slot = imported(token = fresh);
        meet();
        CHECK(read_word(slot, 0) == round && read_word(slot, 8) == 0);
        earlier = slot;
        meet();
        memory[1] = round;
        OK(slotcomm_release(own));
        CHECK(munmap(memory, 64 * KIB) == 0);
        map_private(memory, 64 * KIB);
    }
}

SCENARIO(adopt, after_the_release_the_memory_is_private_again, .ranks = 2) {
    char *memory = map_private(NULL, 64);
    slotcomm_slot *slot = share_slot(1, adopted(memory, 64), SLOTCOMM_READ_WRITE);
    char *mapping = bytes_of(slot);
    meet();
    if (me.rank == 1)
        OK(slotcomm_release(slot));
    meet();
    if (me.rank == 0)
        memset(mapping, 0xff, 64);
    meet();
    CHECK(is_zero(memory, 64));
}

SCENARIO(adopt, the_bytes_outlive_the_session_and_the_daemon, .own_daemons = true) {
    char *memory = pattern_new(10000, 1);
    adopted(memory, 10000);
    kill_daemon(0);
    close_session();
    CHECK(pattern_holds(memory, 10000, 1));
    free(memory);
}

SCENARIO(adopt, an_empty_range_is_an_empty_slot) {
    static char byte;
    slotcomm_slot *slot;
    OK(slotcomm_adopt(me.session, &byte, 0, &slot));
    CHECK_EQUAL(slotcomm_slot_size(imported(token_of(slot, SLOTCOMM_READ))), 0);
    OK(slotcomm_release(slot));
}

SCENARIO(adopt, memory_that_is_not_private_and_writable_is_refused) {
    size_t part = 64 * KIB;
    char *memory = map_private(NULL, 3 * part);
    char *shared = mmap(NULL, part, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pattern_fill(memory, part, 1);
    CHECK(mprotect(memory + 2 * part, part, PROT_READ) == 0);
    slotcomm_slot *slot, *allocated = new_slot(64);
    FAILS(slotcomm_adopt(me.session, memory + 2 * part, 8, &slot), SLOTCOMM_EINVAL);
    FAILS(slotcomm_adopt(me.session, memory, 3 * part, &slot), SLOTCOMM_EINVAL);
    FAILS(slotcomm_adopt(me.session, shared, 8, &slot), SLOTCOMM_EINVAL);
    FAILS(slotcomm_adopt(me.session, bytes_of(allocated), 8, &slot), SLOTCOMM_EINVAL);
    FAILS(slotcomm_adopt(me.session, __builtin_frame_address(0), 8, &slot), SLOTCOMM_EINVAL);
    FAILS(slotcomm_adopt(me.session, NULL, 8, &slot), SLOTCOMM_EINVAL);
    CHECK(slotcomm_adopt(me.session, memory, SIZE_MAX, &slot) != 0);
    CHECK(munmap(memory + part, part) == 0);
    FAILS(slotcomm_adopt(me.session, memory, 2 * part, &slot), SLOTCOMM_EINVAL);
    CHECK(pattern_holds(memory, part, 1));
}
