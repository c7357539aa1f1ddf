/* Exchanging slots under tags and keys, dropping and destroying them. */
#include "tests/harness.h"

enum { TAG = 7, OTHER_TAG = 8 };

static void check_unknown(uint64_t tag, uint64_t key) {
    slotcomm_slot *slot;
    FAILS(slotcomm_lookup(me.group, tag, key, &slot), SLOTCOMM_ENOKEY);
}

/* Its slot holds its key. */
static slotcomm_offer offer_of(uint64_t key) {
    slotcomm_offer offer = {.key = key, .slot = new_slot(16)};
    write_word(offer.slot, 0, key);
    return offer;
}

static void check_offered(uint64_t tag, uint64_t key) {
    slotcomm_slot *slot = looked_up(tag, key);
    CHECK_EQUAL(read_word(slot, 0), key);
    OK(slotcomm_release(slot));
}

static int offer_key(uint64_t tag, uint64_t key) {
    slotcomm_offer offer = offer_of(key);
    return slotcomm_exchange(me.group, tag, &offer, 1);
}

static void check_nothing_added_and_usable(void) {
    for (int rank = 0; rank < me.size; rank++)
        check_unknown(TAG, rank);
    OK(offer_key(TAG, me.rank));
    check_offered(TAG, me.last - me.rank);
}

static void exchange_uneven_offers(void) {
    slotcomm_offer offers[MOST_RANKS];
    for (int i = 0; i < me.rank; i++)
        offers[i] = offer_of(me.rank * 100 + i);
    OK(slotcomm_exchange(me.group, TAG, offers, me.rank));
    for (int rank = 0; rank < me.size; rank++) {
        for (int i = 0; i < rank; i++)
            check_offered(TAG, rank * 100 + i);
        check_unknown(TAG, rank * 100 + rank);
    }
}

SCENARIO_OF(exchange, any_number_of_offers_on_one_node, exchange_uneven_offers, .ranks = 5)
ACROSS_NODES_OF(exchange, any_number_of_offers, exchange_uneven_offers, .ranks_on = {3, 1, 5})

BEHAVIOUR(exchange, nobody_need_offer_anything, .ranks = 3) {
    OK(slotcomm_exchange(me.group, TAG, NULL, 0));
    check_nothing_added_and_usable();
}

BEHAVIOUR(exchange, thousands_of_offers_arrive, .ranks = 2) {
    enum { COUNT = 3000 };
    static slotcomm_offer offers[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        offers[i] = offer_of(2 * i + me.rank);
    OK(slotcomm_exchange(me.group, TAG, offers, COUNT));
    for (size_t key = 0; key < 2 * COUNT; key += 37)
        check_offered(TAG, key);
    check_offered(TAG, 2 * COUNT - 1);
}

BEHAVIOUR(exchange, repeating_it_adds_to_the_table, .ranks = 2) {
    for (int round = 0; round < 10; round++)
        OK(offer_key(TAG, 2 * round + me.rank));
    for (int key = 0; key < 20; key++)
        check_offered(TAG, key);
}

BEHAVIOUR(exchange, tags_and_keys_are_whole_64_bit_numbers, .ranks = 2) {
    static const uint64_t numbers[] = {0, 1ULL << 32, 1ULL << 63, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        slotcomm_offer offers[2];
        for (size_t j = 0; j < 2; j++)
            offers[j] = (slotcomm_offer){.key = numbers[2 * me.rank + j], .slot = new_slot(i + 1)};
        OK(slotcomm_exchange(me.group, numbers[i], offers, 2));
    }
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        for (size_t j = 0; j < COUNT_OF(numbers); j++)
            CHECK_EQUAL(slotcomm_slot_size(looked_up(numbers[i], numbers[j])), i + 1);
}

BEHAVIOUR(exchange, one_slot_may_be_offered_read_only_and_writable, .ranks = 2) {
    slotcomm_slot *own = new_slot(8);
    slotcomm_offer offers[] = {{.key = 0, .slot = own, .read_only = true}, {.key = 1, .slot = own}};
    OK(slotcomm_exchange(me.group, TAG, offers, me.rank == 1 ? 2 : 0));
    FAILS(try_write(looked_up(TAG, 0)), SLOTCOMM_EREADONLY);
    write_word(looked_up(TAG, 1), 0, 9);
    CHECK_EQUAL(read_word(looked_up(TAG, 0), 0), 9);
}

BEHAVIOUR(exchange, an_unknown_key_is_named, .ranks = 2) {
    OK(offer_key(TAG, me.rank));
    slotcomm_slot *slot;
    FAILS_SAYING(slotcomm_lookup(me.group, TAG, 4711, &slot), SLOTCOMM_ENOKEY, "4711");
    FAILS(slotcomm_drop(me.group, TAG, 4711), SLOTCOMM_ENOKEY);
    check_unknown(OTHER_TAG, 0);
}

BEHAVIOUR(exchange, a_key_from_two_ranks_fails_everywhere, .ranks = 3) {
    FAILS_SAYING(offer_key(TAG, me.rank == 1 ? 1 : 4711), SLOTCOMM_EDUPKEY, "4711");
    check_unknown(TAG, 4711);
    check_nothing_added_and_usable();
}

BEHAVIOUR(exchange, a_key_twice_from_one_rank_fails_everywhere, .ranks = 3) {
    slotcomm_offer offers[] = {offer_of(me.rank), offer_of(me.rank)};
    FAILS(slotcomm_exchange(me.group, TAG, offers, me.rank == 2 ? 2 : 1), SLOTCOMM_EDUPKEY);
    check_nothing_added_and_usable();
}

BEHAVIOUR(exchange, a_key_is_taken_until_every_rank_has_dropped_it, .ranks = 3) {
    OK(offer_key(TAG, 100 + me.rank));
    for (int dropper = 0; dropper < me.size; dropper++) {
        FAILS(offer_key(TAG, me.rank == 0 ? 100 : me.rank), SLOTCOMM_EDUPKEY);
        check_unknown(TAG, 1);
        if (me.rank == dropper)
            OK(slotcomm_drop(me.group, TAG, 100));
    }
    OK(offer_key(TAG, me.rank == 1 ? 100 : me.rank));
    check_offered(TAG, 100);
}

BEHAVIOUR(exchange, one_bad_offer_fails_everywhere, .ranks = 3) {
    char memory[8];
    slotcomm_offer offer = offer_of(me.rank);
    if (me.rank == 1)
        offer.slot = wrapped_slot(memory, sizeof memory);
    FAILS(slotcomm_exchange(me.group, TAG, &offer, 1), SLOTCOMM_EWRAPPED);
    if (me.rank == 1)
        offer.slot = NULL;
    FAILS(slotcomm_exchange(me.group, TAG, &offer, 1), SLOTCOMM_EINVAL);
    check_nothing_added_and_usable();
}

BEHAVIOUR(exchange, each_lookup_is_a_handle_of_its_own, .ranks = 2) {
    slotcomm_slot *own = exchange_new_slots(TAG, 8);
    for (int key = 0; key < me.size; key++) {
        slotcomm_slot *first = looked_up(TAG, key), *second = looked_up(TAG, key);
        OK(slotcomm_release(first));
        OK(try_write(second));
        OK(slotcomm_release(second));
    }
    OK(slotcomm_fence_slot(own, 0, 2));
}

BEHAVIOUR(exchange, dropping_is_local_and_leaves_handles_usable, .ranks = 2) {
    OK(offer_key(TAG, me.rank));
    slotcomm_slot *other = looked_up(TAG, 1 - me.rank);
    OK(slotcomm_drop(me.group, TAG, 1));
    if (me.rank == 0)
        OK(slotcomm_drop(me.group, TAG, 0));
    OK(slotcomm_fence(me.group, TAG));
    check_unknown(TAG, 1);
    CHECK_EQUAL(read_word(other, 0), 1 - me.rank);
    if (me.rank == 1)
        check_offered(TAG, 0);
}

BEHAVIOUR(exchange, destroying_takes_effect_at_the_tags_next_fence, .ranks = 3) {
    slotcomm_slot *own = exchange_new_slots(TAG, 8), *doomed = looked_up(TAG, 2);
    if (me.rank == 0)
        OK(slotcomm_destroy(me.group, TAG, 2));
    OK(slotcomm_fence(me.group, OTHER_TAG));
    OK(slotcomm_put(looked_up(TAG, 2), me.rank, "\1", 1));
    OK(slotcomm_fence(me.group, TAG));

    check_unknown(TAG, 2);
    FAILS(try_write(doomed), SLOTCOMM_ESTALE);
    OK(try_write(looked_up(TAG, 1)));
    meet();
    if (me.rank == 2)
        CHECK_EQUAL(read_word(own, 0), 0x010101);
}

BEHAVIOUR(exchange, all_may_destroy_a_key_again_and_again_and_then_reuse_it, .ranks = 3) {
    for (int round = 0; round < 10; round++) {
        OK(offer_key(TAG, (me.rank + round) % me.size));
        for (int i = 0; i < 2 * me.size; i++) {
            check_offered(TAG, i % me.size);
            OK(slotcomm_destroy(me.group, TAG, i % me.size));
        }
        OK(slotcomm_fence(me.group, TAG));
    }
    check_nothing_added_and_usable();
}

BEHAVIOUR(exchange, destroying_spares_the_slots_other_keys_and_tokens, .ranks = 2) {
    slotcomm_offer offer = offer_of(me.rank);
    slotcomm_slot *by_token = share_slot(1, offer.slot, SLOTCOMM_READ);
    OK(slotcomm_exchange(me.group, TAG, &offer, 1));
    OK(slotcomm_exchange(me.group, OTHER_TAG, &offer, 1));
    OK(slotcomm_destroy(me.group, TAG, 1));
    OK(slotcomm_fence(me.group, TAG));
    check_offered(OTHER_TAG, 1);
    OK(try_read(by_token));
}

BEHAVIOUR(exchange, destroying_works_though_the_owner_dropped_the_key, .ranks = 2) {
    exchange_new_slots(TAG, 8);
    slotcomm_slot *doomed = looked_up(TAG, 1);
    OK(me.rank == 1 ? slotcomm_drop(me.group, TAG, 1) : slotcomm_destroy(me.group, TAG, 1));
    OK(slotcomm_fence(me.group, TAG));
    FAILS(try_write(doomed), SLOTCOMM_ESTALE);
}

BEHAVIOUR(exchange, the_key_of_a_released_slot_is_stale_and_can_be_destroyed, .ranks = 2) {
    OK(slotcomm_release(exchange_new_slots(TAG, 8)));
    meet();
    slotcomm_slot *slot;
    FAILS(slotcomm_lookup(me.group, TAG, 1 - me.rank, &slot) ?: try_write(slot), SLOTCOMM_ESTALE);
    OK(slotcomm_destroy(me.group, TAG, me.rank));
    OK(slotcomm_fence(me.group, TAG));
    check_nothing_added_and_usable();
}
