/* memcpy, put and get, and the flushes that complete them. */
#include "tests/harness/pinning.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* On both sides of each size at which a transfer may change its path. */
static const size_t SIZES[] = {0,
                               1,
                               2,
                               3,
                               4,
                               7,
                               8,
                               9,
                               16,
                               63,
                               64,
                               257,
                               1024,
                               4095,
                               4096,
                               4097,
                               16 * KIB + 1,
                               32 * KIB - 1,
                               32 * KIB,
                               32 * KIB + 1,
                               64 * KIB,
                               256 * KIB + 3,
                               MIB,
                               MIB + 1,
                               5 * MIB + 7};
enum { ROOM = 6 << 20, MARGIN = 67 };

static void check_surrounded_by_zeros(const char *bytes, size_t size) {
    CHECK(is_zero(bytes, MARGIN));
    CHECK(pattern_holds(bytes + MARGIN, size, size));
    CHECK(is_zero(bytes + MARGIN + size, MARGIN));
}

/* Rank 0 moves each size between `near`, its own, and rank 1's slot. */
static void move_all_sizes(slotcomm_slot *near, bool outward, bool by_address) {
    slotcomm_slot *far = share(1, ROOM, SLOTCOMM_READ_WRITE);
    char *bytes = bytes_of(me.rank == 0 ? near : far);
    bool sending = (me.rank == 0) == outward;
    for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
        size_t size = SIZES[i];
        memset(bytes, sending ? 0xff : 0, size + 2 * MARGIN);
        if (sending)
            pattern_fill(bytes + 1, size, size);
        meet();
        if (me.rank == 0 && outward)
            OK(flushed(by_address ? slotcomm_put(far, MARGIN, bytes + 1, size)
                                  : slotcomm_memcpy(far, MARGIN, near, 1, size)));
        else if (me.rank == 0)
            OK(flushed(by_address ? slotcomm_get(bytes + MARGIN, far, 1, size)
                                  : slotcomm_memcpy(near, MARGIN, far, 1, size)));
        meet();
        if (!sending)
            check_surrounded_by_zeros(bytes, size);
    }
}

static void move_both_ways(slotcomm_slot *near, bool by_address) {
    move_all_sizes(near, true, by_address);
    move_all_sizes(near, false, by_address);
}

static char private_memory[ROOM];

BEHAVIOUR(transfer, memcpy_moves_every_size_between_allocated_slots, .ranks = 2) {
    move_both_ways(new_slot(ROOM), false);
}

BEHAVIOUR(transfer, memcpy_moves_every_size_from_and_to_wrapped_memory, .ranks = 2) {
    move_both_ways(wrapped_slot(private_memory, ROOM), false);
}

BEHAVIOUR(transfer, put_and_get_move_every_size_from_and_to_private_memory, .ranks = 2) {
    move_both_ways(wrapped_slot(private_memory, ROOM), true);
}

BEHAVIOUR(transfer, put_and_get_take_addresses_inside_a_slot, .ranks = 2) {
    move_both_ways(new_slot(ROOM), true);
}

BEHAVIOUR(transfer, private_memory_far_larger_than_any_staging_goes_there_and_back, .ranks = 2) {
    size_t size = 48 * MIB + 5;
    slotcomm_slot *slot = share(1, size, SLOTCOMM_READ_WRITE);
    if (me.rank == 1)
        return;
    char *data = pattern_new(size, 1);
    OK(slotcomm_put(slot, 0, data, size));
    memset(data, 0, size);
    OK(slotcomm_flush(me.session));
    OK(flushed(slotcomm_get(data, slot, 0, size)));
    CHECK(pattern_holds(data, size, 1));
    CHECK(received_count(slot) == 1 && sent_count(slot) == 1);
    free(data);
}

BEHAVIOUR(transfer, very_many_small_transfers_need_only_one_flush, .ranks = 2) {
    enum { COUNT = 100000 };
    static uint64_t words[COUNT];
    slotcomm_slot *slot = share(1, sizeof words, SLOTCOMM_READ_WRITE);
    if (me.rank == 1)
        return;
    for (uint64_t i = 0; i < COUNT; i++)
        OK(slotcomm_put(slot, i * 8, &i, 8));
    OK(slotcomm_flush(me.session));
    for (size_t i = 0; i < COUNT; i++)
        OK(slotcomm_get(&words[i], slot, i * 8, 8));
    OK(slotcomm_flush(me.session));
    for (size_t i = 0; i < COUNT; i++)
        CHECK_EQUAL(words[i], i);
}

BEHAVIOUR(transfer, both_sides_flood_each_other_at_once, .ranks = 2) {
    size_t size = 8 * MIB, piece = 16 * KIB;
    slotcomm_slot *own = exchange_new_slots(0, size), *other = looked_up(0, 1 - me.rank);
    char *data = pattern_new(size, me.rank);
    for (size_t offset = 0; offset < size; offset += piece)
        OK(slotcomm_put(other, offset, data + offset, piece));
    OK(slotcomm_fence(me.group, 0));
    CHECK(pattern_holds(bytes_of(own), size, 1 - me.rank));
    free(data);
}

/* Rank 0 copies from rank 1 to the last rank, and holds neither slot. */
static void copy_between_others(void) {
    slotcomm_slot *source = share(1, ROOM, SLOTCOMM_READ);
    slotcomm_slot *destination = share(me.last, ROOM, SLOTCOMM_READ_WRITE);
    for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
        if (me.rank == 1)
            pattern_fill(bytes_of(source) + 1, SIZES[i], SIZES[i]);
        meet();
        if (me.rank == 0)
            OK(flushed(slotcomm_memcpy(destination, MARGIN, source, 1, SIZES[i])));
        meet();
        if (me.rank == me.last)
            check_surrounded_by_zeros(bytes_of(destination), SIZES[i]);
    }
    OK(slotcomm_fence(me.group, 0)); /* the destination's own count may trail a flush */
    CHECK_EQUAL(sent_count(source), COUNT_OF(SIZES));
    CHECK_EQUAL(received_count(destination), COUNT_OF(SIZES));
}

SCENARIO_OF(transfer, between_two_others_on_one_node, copy_between_others, .ranks = 3)
ACROSS_NODES_OF(transfer, between_two_other_nodes, copy_between_others, .ranks_on = {1, 1, 1})
ACROSS_NODES_OF(transfer, within_another_node, copy_between_others, .ranks_on = {1, 2})
ACROSS_NODES_OF(transfer, from_a_neighbour_to_afar, copy_between_others, .ranks_on = {2, 1})

ACROSS_NODES(transfer, from_afar_to_a_neighbour, .ranks_on = {1, 2}) {
    slotcomm_slot *source = share_pattern(0, MIB, 1, SLOTCOMM_READ);
    slotcomm_slot *destination = share(1, MIB, SLOTCOMM_READ_WRITE);
    if (me.rank == 2)
        OK(slotcomm_memcpy(destination, 0, source, 0, MIB));
    OK(slotcomm_fence(me.group, 0));
    if (me.rank == 1)
        CHECK(pattern_holds(bytes_of(destination), MIB, 1));
}

SCENARIO(transfer, ranges_within_a_mapped_slot_may_overlap) {
    slotcomm_slot *slot = new_slot(ROOM);
    for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
        pattern_fill(bytes_of(slot), SIZES[i], i);
        OK(flushed(slotcomm_memcpy(slot, 3, slot, 0, SIZES[i])));
        CHECK(pattern_holds(bytes_of(slot) + 3, SIZES[i], i));
        OK(flushed(slotcomm_memcpy(slot, 1, slot, 3, SIZES[i])));
        CHECK(pattern_holds(bytes_of(slot) + 1, SIZES[i], i));
    }
}

BEHAVIOUR(transfer, a_bad_range_changes_no_byte_and_counts_nothing, .ranks = 2) {
    static const struct {
        size_t offset, size;
    } ranges[] = {{0, 101},
                  {100, 1},
                  {101, 0},
                  {93, 8},
                  {SIZE_MAX, 1},
                  {1, SIZE_MAX},
                  {SIZE_MAX - 3, 8},
                  {SIZE_MAX / 2 + 1, SIZE_MAX / 2 + 1},
                  {4 * GIB, 8},
                  {0, 4 * GIB + 8},
                  {0, 4 * GIB},
                  {0, 2 * GIB},
                  {2 * GIB, 2 * GIB + 8},
                  {4 * GIB - 1, 2}};
    slotcomm_slot *slot = share_pattern(1, 100, 1, SLOTCOMM_READ_WRITE), *own = new_slot(KIB);
    char buffer[KIB] = {0};
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        size_t offset = ranges[i].offset, size = ranges[i].size;
        FAILS_SAYING(slotcomm_put(slot, offset, buffer, size), SLOTCOMM_ERANGE, "100");
        FAILS(slotcomm_get(buffer, slot, offset, size), SLOTCOMM_ERANGE);
        FAILS(slotcomm_memcpy(slot, offset, own, 0, size), SLOTCOMM_ERANGE);
        FAILS(slotcomm_memcpy(own, 0, slot, offset, size), SLOTCOMM_ERANGE);
    }
    for (int bits = 32; bits <= 64; bits += 32) {
        size_t count =
            ((size_t)1 << (bits - 3)) + 1; /* of words, which make 8 bytes in so many bits */
        FAILS(slotcomm_fill(slot, 0, buffer, 8, count), SLOTCOMM_ERANGE);
        FAILS(slotcomm_accumulate(slot, 0, buffer, count, SLOTCOMM_INT64, SLOTCOMM_SUM),
              SLOTCOMM_ERANGE);
        FAILS(slotcomm_put_strided(slot, 0, 1, buffer, 1, 8, count), SLOTCOMM_ERANGE);
        FAILS(slotcomm_get_strided(buffer, 1, slot, 0, 1, 8, count), SLOTCOMM_ERANGE);
    }
    FAILS(slotcomm_memcpy(slot, 0, own, KIB - 1, 2), SLOTCOMM_ERANGE);
    FAILS(slotcomm_memcpy(own, KIB - 1, slot, 0, 2), SLOTCOMM_ERANGE);
    OK(slotcomm_fence(me.group, 0));
    CHECK(is_zero(buffer, sizeof buffer) && is_zero(bytes_of(own), KIB));
    CHECK_EQUAL(sent_count(slot) + received_count(slot) + sent_count(own) + received_count(own), 0);
    if (me.rank == 1)
        CHECK(pattern_holds(bytes_of(slot), 100, 1));
}

BEHAVIOUR(transfer, a_range_may_end_exactly_at_the_slots_end, .ranks = 2) {
    slotcomm_slot *slot = share(1, 100, SLOTCOMM_READ_WRITE);
    OK(slotcomm_put(slot, 100, "", 0));
    write_word(slot, 92, UINT64_MAX - 1);
    CHECK_EQUAL(read_word(slot, 92), UINT64_MAX - 1);
}

BEHAVIOUR(transfer, after_flush_local_the_source_may_be_reused, .ranks = 2) {
    size_t size = 4 * MIB;
    slotcomm_slot *target = share(1, 4 * size, SLOTCOMM_READ_WRITE);
    slotcomm_slot *allocated = new_slot(size), *wrapped = wrapped_slot(private_memory, size);
    for (size_t part = 0; part < 4 && me.rank == 0; part++) {
        slotcomm_slot *source = part % 2 ? wrapped : allocated;
        pattern_fill(bytes_of(source), size, part);
        OK(slotcomm_memcpy(target, part * size, source, 0, size));
        OK(slotcomm_flush_local(me.session, part < 2 ? NULL : source));
        memset(bytes_of(source), 0, size);
    }
    OK(slotcomm_fence(me.group, 0));
    for (size_t part = 0; part < 4 && me.rank == 1; part++)
        CHECK(pattern_holds(bytes_of(target) + part * size, size, part));
}

BEHAVIOUR(transfer, flush_slot_completes_the_transfers_through_either_end, .ranks = 2) {
    size_t size = 4 * MIB;
    slotcomm_slot *target = share(1, size, SLOTCOMM_READ_WRITE);
    for (int round = 0; round < 2; round++) {
        if (me.rank == 0) {
            slotcomm_slot *source = patterned_slot(size, round);
            OK(slotcomm_memcpy(target, 0, source, 0, size));
            OK(slotcomm_flush_slot(round ? source : target));
        }
        meet();
        if (me.rank == 1)
            CHECK(pattern_holds(bytes_of(target), size, round));
        meet();
    }
}

BEHAVIOUR(transfer, a_flush_orders_a_small_write_after_a_large_one, .ranks = 2) {
    slotcomm_slot *target = share(1, MIB, SLOTCOMM_READ_WRITE), *source = patterned_slot(MIB, 1);
    for (uint64_t round = 0; round < 20 && me.rank == 0; round++) {
        OK(flushed(slotcomm_memcpy(target, 0, source, 0, MIB)));
        write_word(target, MIB - 8, round);
        CHECK_EQUAL(read_word(target, MIB - 8), round);
    }
}

BEHAVIOUR(transfer, it_proceeds_while_the_target_is_stopped, .ranks = 2) {
    slotcomm_slot *slot = share(1, MIB, SLOTCOMM_READ_WRITE), *copy = new_slot(MIB);
    if (me.rank == 1)
        return;
    stop_rank(1);
    OK(flushed(slotcomm_memcpy(slot, 0, patterned_slot(MIB, 1), 0, MIB)));
    OK(flushed(slotcomm_memcpy(copy, 0, slot, 0, MIB)));
    continue_rank(1);
    CHECK(pattern_holds(bytes_of(copy), MIB, 1));
}

BEHAVIOUR(transfer, it_proceeds_while_its_sender_makes_no_call, .ranks = 2) {
    size_t size = 16 * MIB;
    slotcomm_slot *target = share(1, size + 8, SLOTCOMM_READ_WRITE);
    if (me.rank == 0) {
        slotcomm_slot *source = patterned_slot(size, 1);
        OK(slotcomm_memcpy(target, 0, source, 0, size));
        OK(slotcomm_memcpy(target, size, source, 0, 8));
    } else {
        OK(slotcomm_fence_slot(target, 0, 2));
        CHECK(pattern_holds(bytes_of(target), size, 1));
    }
    meet();
}

SCENARIO(transfer, within_a_node_it_needs_no_daemon, .ranks = 2, .own_daemons = true) {
    slotcomm_slot *slot = share(1, 8, SLOTCOMM_READ_WRITE);
    if (me.rank == 0) {
        stop_daemon(0);
        write_word(slot, 0, 42);
    } else {
        OK(slotcomm_fence_slot(slot, 0, 1));
        CHECK_EQUAL(read_word(slot, 0), 42);
    }
}

BEHAVIOUR(transfer, an_aligned_word_is_never_torn, .ranks = 3) {
    const uint64_t every_byte = 0x0101010101010101;
    slotcomm_slot *slot = share(me.last, 8, SLOTCOMM_READ_WRITE);
    for (uint64_t round = 0; round < 1000; round++) {
        for (uint64_t i = 0; i < 20; i++)
            OK(slotcomm_put(slot, 0, &(uint64_t){(round + i) % 256 * every_byte}, 8));
        uint64_t word = read_word(slot, 0);
        CHECK_EQUAL(word, word % 256 * every_byte);
    }
}

BEHAVIOUR(transfer, offsets_around_two_and_four_gibibytes_reach_the_right_bytes, .ranks = 2) {
    static const size_t borders[] = {2 * GIB, 4 * GIB}, sizes[] = {8, 100, MIB};
    slotcomm_slot_options lazy = SLOTCOMM_SLOT_OPTIONS(.lazy = true);
    slotcomm_slot *own;
    OK(slotcomm_alloc(me.session, me.rank == 1 ? 4 * GIB + 2 * MIB : MIB, &lazy, &own));
    slotcomm_slot *huge = share_slot(1, own, SLOTCOMM_READ_WRITE);
    CHECK_EQUAL(slotcomm_slot_size(huge), 4 * GIB + 2 * MIB);

    for (size_t round = 0; round < 2 * COUNT_OF(borders) * COUNT_OF(sizes); round++) {
        size_t size = sizes[round / 4], border = borders[round / 2 % 2];
        size_t offset = round % 2 ? border + 8 : border - size / 2;
        if (me.rank == 0) {
            pattern_fill(bytes_of(own), size, round);
            OK(flushed(slotcomm_memcpy(huge, offset, own, 0, size)));
            OK(flushed(slotcomm_get(private_memory, huge, offset, size)));
            CHECK(pattern_holds(private_memory, size, round));
        }
        meet();
        if (me.rank == 1)
            CHECK(pattern_holds(bytes_of(huge) + offset, size, round) &&
                  is_zero(bytes_of(huge), 2 * MIB));
        meet();
    }
}

#ifndef __SANITIZE_ADDRESS__ /* there it could pass the time limit */
static const size_t MARKS[] = {0, 2 * GIB - 4, 4 * GIB - 4, 4 * GIB + 993};
static slotcomm_slot *huge_target;
static _Atomic bool huge_copy_is_over;

/* Pages between the marks are given back as the copy touches them, to spare the node's memory. */
static void copy_or_free_pages(int thread, void *own) {
    while (thread == 1 && !huge_copy_is_over) {
        for (size_t half = 0; half < 4 * GIB; half += 2 * GIB)
            REQUIRE(madvise(bytes_of(own) + half + MIB, 2 * GIB - 2 * MIB, MADV_REMOVE) == 0);
        usleep(50000);
    }
    if (thread == 1)
        return;
    if (me.rank == 0)
        OK(flushed(slotcomm_memcpy(huge_target, 0, own, 0, slotcomm_slot_size(own) - 8)));
    meet();
    huge_copy_is_over = true;
}

static void copy_past_four_gibibytes(void) {
    size_t size = MARKS[COUNT_OF(MARKS) - 1] + 8;
    slotcomm_slot_options lazy = SLOTCOMM_SLOT_OPTIONS(.lazy = true);
    slotcomm_slot *own;
    OK(slotcomm_alloc(me.session, size + 8, &lazy, &own));
    huge_target = share_slot(1, own, SLOTCOMM_READ_WRITE);
    for (size_t i = 0; i < COUNT_OF(MARKS) && me.rank == 0; i++)
        write_word(own, MARKS[i], ~i);
    write_word(own, size, me.rank);
    in_threads(2, copy_or_free_pages, own);
    for (size_t i = 0; i < COUNT_OF(MARKS); i++)
        CHECK_EQUAL(read_word(huge_target, MARKS[i]), ~i);
    CHECK_EQUAL(read_word(huge_target, size), 1);
}

#define PAST_FOUR_GIBIBYTES(layout, ...)                                                           \
    IF_PINNING_OF(false, transfer, a_length_past_four_gibibytes_moves_the_last_byte_##layout,      \
                  copy_past_four_gibibytes, .ranks = 2, __VA_ARGS__)
PAST_FOUR_GIBIBYTES(on_one_node, .nodes = 1)
PAST_FOUR_GIBIBYTES(across_nodes, .nodes = 2)
PAST_FOUR_GIBIBYTES(by_fabric, .nodes = 2, .by_fabric = true)
#endif
