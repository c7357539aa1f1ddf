/* Allocating, wrapping and releasing. */
#include "tests/harness.h"

#include <string.h>

static const size_t SIZES[] = {1, 7, 64, 100, 4095, 4096, 4097, 64 * KIB, MIB + 1, 9 * MIB};

SCENARIO(slot, new_slots_are_zeroed_aligned_and_apart) {
    slotcomm_slot *slots[COUNT_OF(SIZES)];
    for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
        slots[i] = new_slot(SIZES[i]);
        CHECK_EQUAL(slotcomm_slot_size(slots[i]), SIZES[i]);
        CHECK_EQUAL((uintptr_t)bytes_of(slots[i]) % 64, 0);
        CHECK(is_zero(bytes_of(slots[i]), SIZES[i]));
        pattern_fill(bytes_of(slots[i]), SIZES[i], i);
    }
    for (size_t i = 0; i < COUNT_OF(SIZES); i++)
        CHECK(pattern_holds(bytes_of(slots[i]), SIZES[i], i));
}

SCENARIO(slot, reused_memory_is_zeroed_and_has_no_counts) {
    for (size_t round = 0; round < 5 * COUNT_OF(SIZES); round++) {
        size_t size = SIZES[round % COUNT_OF(SIZES)];
        slotcomm_slot *slot = new_slot(size);
        CHECK(is_zero(bytes_of(slot), size));
        CHECK_EQUAL(received_count(slot), 0);
        memset(bytes_of(slot), 0xff, size);
        OK(try_write(slot));
        OK(slotcomm_release(slot));
    }
}

SCENARIO(slot, a_process_holds_more_small_slots_than_it_could_map, .own_daemons = true) {
    enum { COUNT = 70000 };
    static slotcomm_slot *slots[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        write_word(slots[i] = new_slot(8), 0, i);
    CHECK(process_descriptors(daemon_of(0)->pid) < 100);
    for (size_t i = 0; i < COUNT; i++)
        CHECK_EQUAL(read_word(slots[i], 0), i);
}

SCENARIO(slot, a_size_that_the_node_cannot_hold_is_refused) {
    static const size_t sizes[] = {GIB << 16, SIZE_MAX / 2 + 1, SIZE_MAX - 4096, SIZE_MAX};
    slotcomm_slot *slot;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        FAILS(slotcomm_alloc(me.session, sizes[i], NULL, &slot), SLOTCOMM_ENOMEM);
    write_word(new_slot(8), 0, 1);
}

BEHAVIOUR(slot, an_empty_slot_is_shared_and_takes_empty_transfers, .ranks = 2) {
    slotcomm_slot *empty = share(1, 0, SLOTCOMM_READ_WRITE);
    CHECK_EQUAL(slotcomm_slot_size(empty), 0);
    if (me.rank == 0) {
        FAILS(slotcomm_put(empty, 0, "x", 1), SLOTCOMM_ERANGE);
        OK(slotcomm_put(empty, 0, NULL, 0));
        OK(flushed(slotcomm_memcpy(empty, 0, new_slot(0), 0, 0)));
    }
    OK(slotcomm_fence_slot(empty, 0, 2));

    slotcomm_signal signal = {share(1, 8, SLOTCOMM_READ_WRITE), .value = 1, .add = true};
    slotcomm_slot *offered = exchange_new_slots(0, 0), *other = looked_up(0, 1 - me.rank);
    slotcomm_request *request;
    OK(slotcomm_put_signal(other, 0, NULL, 0, &signal));
    OK(slotcomm_memcpy_signal(other, 0, offered, 0, 0, &signal));
    OK(slotcomm_submit_signal(other, offered, NULL, 0, &signal, &request));
    OK(slotcomm_wait(&request));
    OK(slotcomm_await(&(slotcomm_condition){signal.slot, 0, SLOTCOMM_EQ, .value = 6}, NULL));
}

BEHAVIOUR(slot, an_import_is_mapped_on_the_owners_node_only, .ranks = 2) {
    slotcomm_slot *slot = share_pattern(1, 1000, 1, SLOTCOMM_READ);
    CHECK_EQUAL(slotcomm_slot_size(slot), 1000);
    if (me.node == node_of(1))
        CHECK(pattern_holds(bytes_of(slot), 1000, 1));
    else
        CHECK(slotcomm_slot_data(slot) == NULL);
}

SCENARIO(slot, wrapped_memory_stays_where_and_what_it_is) {
    char text[] = "on the stack";
    slotcomm_slot *slot = wrapped_slot(text, sizeof text);
    CHECK(slotcomm_slot_data(slot) == text);
    CHECK_EQUAL(slotcomm_slot_size(slot), sizeof text);
    OK(slotcomm_release(slot));
    CHECK_TEXT(text, "on the stack");
}

SCENARIO(slot, wrapped_memory_cannot_be_promoted) {
    char bytes[8];
    slotcomm_token token;
    FAILS_SAYING(slotcomm_promote(wrapped_slot(bytes, sizeof bytes), SLOTCOMM_READ, &token),
                 SLOTCOMM_EWRAPPED, "adopt");
}

BEHAVIOUR(slot, the_owners_release_makes_other_handles_stale, .ranks = 2) {
    slotcomm_slot *slot = share(1, 64, SLOTCOMM_READ_WRITE), *successor = NULL;
    if (me.rank == 1) {
        OK(slotcomm_release(slot));
        successor = new_slot(64);
    }
    meet();
    if (me.rank == 0) {
        FAILS(try_write(slot), SLOTCOMM_ESTALE);
        FAILS(try_read(slot), SLOTCOMM_ESTALE);
        FAILS(flushed(slotcomm_memcpy(new_slot(8), 0, slot, 0, 8)), SLOTCOMM_ESTALE);
        FAILS(slotcomm_fence_slot(slot, 0, 1), SLOTCOMM_ESTALE);
        OK(slotcomm_release(slot));
    }
    meet();
    if (successor)
        CHECK(is_zero(bytes_of(successor), 64));
}

SCENARIO(slot, released_memory_is_not_reused_under_an_importers_mapping, .ranks = 2) {
    slotcomm_slot *slot = share(1, 64, SLOTCOMM_READ_WRITE), *successors[100];
    char *mapping = bytes_of(slot);
    meet();
    if (me.rank == 0) {
        await(1);
        memset(mapping, 0xff, 64);
        notify(1);
        return;
    }
    OK(slotcomm_release(slot));
    for (size_t i = 0; i < COUNT_OF(successors); i++)
        successors[i] = new_slot(64);
    notify(0);
    await(0);
    for (size_t i = 0; i < COUNT_OF(successors); i++)
        CHECK(is_zero(bytes_of(successors[i]), 64));
}

BEHAVIOUR(slot, an_importers_release_leaves_other_handles_alone, .ranks = 2) {
    slotcomm_token token = share_token(1, patterned_slot(64, 1), SLOTCOMM_READ_WRITE);
    slotcomm_slot *first = imported(token), *second = imported(token);
    OK(slotcomm_release(first));
    meet();
    OK(try_write(second));
    OK(slotcomm_release(second));
    OK(try_read(imported(token)));
}

BEHAVIOUR(slot, release_waits_for_the_transfers_through_either_end, .ranks = 2) {
    size_t size = 4 * MIB;
    slotcomm_slot *target = share(1, 2 * size, SLOTCOMM_READ_WRITE);
    if (me.rank == 0) {
        slotcomm_slot *first = patterned_slot(size, 1), *second = patterned_slot(size, 2);
        OK(slotcomm_memcpy(target, 0, first, 0, size));
        OK(slotcomm_release(first));
        patterned_slot(size, 3);
        OK(slotcomm_memcpy(target, size, second, 0, size));
        OK(slotcomm_release(target));
    }
    meet();
    if (me.rank == 1)
        CHECK(pattern_holds(bytes_of(target), size, 1) &&
              pattern_holds(bytes_of(target) + size, size, 2));
}

static void end_under_a_large_write(bool revokes) {
    size_t size = 16 * MIB;
    slotcomm_slot *before = new_slot(size), *own = new_slot(size), *after = new_slot(size);
    slotcomm_token token = share_token(1, own, SLOTCOMM_READ_WRITE);
    if (me.rank == 0) {
        slotcomm_slot *target = imported(token);
        pattern_fill(bytes_of(own), size, 1);
        SOON_FAILS(flushed(slotcomm_memcpy(target, 0, own, 0, size)), SLOTCOMM_ESTALE, "");
        write_word(share(1, 8, SLOTCOMM_READ_WRITE), 0, 1);
        return;
    }
    EVENTUALLY(*(volatile char *)bytes_of(own) != 0);
    OK(revokes ? slotcomm_revoke(own, &token) : slotcomm_release(own));
    /* Within a node, the writer's own copy cannot be stopped. */
    slotcomm_slot *reused = revokes && me.node != node_of(0) ? own : new_slot(size);
    if (reused == own)
        memset(bytes_of(own), 0, size);
    share(1, 8, SLOTCOMM_READ_WRITE);
    CHECK(is_zero(bytes_of(reused), size));
    CHECK(is_zero(bytes_of(before), size) && is_zero(bytes_of(after), size));
}

BEHAVIOUR(slot, a_release_under_a_large_write_harms_no_other_memory, .ranks = 2) {
    end_under_a_large_write(false);
}

BEHAVIOUR(slot, a_revocation_under_a_large_write_harms_no_other_memory, .ranks = 2) {
    end_under_a_large_write(true);
}

BEHAVIOUR(slot, memory_stays_charged_until_the_importer_lets_go, .ranks = 2, .own_daemons = true) {
    size_t size = 32 * MIB;
    slotcomm_slot *slot = share(1, size, SLOTCOMM_READ_WRITE);
    if (me.rank == 1) {
        OK(slotcomm_release(slot));
        if (me.node == node_of(0)) /* another node's importer maps nothing and is let go at once */
            CHECK(status_number("bytes") >= size);
    }
    meet();
    if (me.rank == 0)
        OK(slotcomm_release(slot));
    EVENTUALLY(status_number("bytes") < size);
}
