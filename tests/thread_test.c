/* Many threads on one session. */
#include "tests/harness.h"

#include <string.h>

enum { THREADS = 4 };

static void put_words(int thread, void *slot) {
    for (uint64_t i = 0; i < 10000; i++)
        OK(slotcomm_put(slot, 8 * (i * THREADS + thread), &i, 8));
}

BEHAVIOUR(thread, one_flush_covers_the_puts_of_threads_that_have_ended, .ranks = 2) {
    size_t count = 10000 * THREADS;
    slotcomm_slot *slot = share(1, 8 * count, SLOTCOMM_READ_WRITE);
    if (me.rank == 0) {
        in_threads(THREADS, put_words, slot);
        OK(slotcomm_flush(me.session));
    }
    meet();
    CHECK_EQUAL(received_count(slot), count);
    for (size_t i = 0; i < count && me.rank == 1; i++)
        CHECK_EQUAL(((uint64_t *)bytes_of(slot))[i], i / THREADS);
}

static char fetched[THREADS][3 * MIB];

static void start_get(int thread, void *slot) {
    OK(slotcomm_get(fetched[thread], slot, 0, sizeof *fetched));
}

BEHAVIOUR(thread, another_threads_flush_completes_a_get, .ranks = 2) {
    in_threads(THREADS, start_get, share_pattern(1, sizeof *fetched, 1, SLOTCOMM_READ));
    OK(slotcomm_flush(me.session));
    for (int thread = 0; thread < THREADS; thread++)
        CHECK(pattern_holds(fetched[thread], sizeof *fetched, 1));
}

static void write_and_read_back(int thread, void *slot) {
    uint64_t random = thread;
    for (int round = 0; round < 60; round++) {
        size_t size = random_below(&random, (size_t)2 << round % 20), offset = thread * MIB;
        pattern_fill(fetched[thread], size, random);
        OK(flushed(slotcomm_put(slot, offset, fetched[thread], size)));
        memset(fetched[thread], 0, size);
        OK(slotcomm_get(fetched[thread], slot, offset, size));
        OK(slotcomm_flush_slot(slot));
        CHECK(pattern_holds(fetched[thread], size, random));
    }
}

BEHAVIOUR(thread, all_transfer_and_flush_through_one_handle, .ranks = 2) {
    slotcomm_slot *slot = share(1, THREADS * MIB, SLOTCOMM_READ_WRITE);
    if (me.rank == 0)
        in_threads(THREADS, write_and_read_back, slot);
}

static void write_once(int thread, void *slot) {
    write_word(slot, 8 * thread, thread);
}

BEHAVIOUR(thread, hundreds_may_come_and_go, .ranks = 2) {
    slotcomm_slot *slot = share(1, 8 * 40, SLOTCOMM_READ_WRITE);
    for (int round = 0; round < 10 && me.rank == 0; round++)
        in_threads(40, write_once, slot);
    OK(slotcomm_fence_slot(slot, 0, 400));
}

static void cycle_slots(int thread, void *token) {
    for (uint64_t round = 0; round < 100; round++) {
        slotcomm_slot *own = new_slot(8 << round % 16), *far = imported(*(slotcomm_token *)token);
        slotcomm_slot *alias = imported(token_of(own, SLOTCOMM_READ));
        write_word(own, 0, round * THREADS + thread);
        OK(flushed(slotcomm_memcpy(far, 8 * thread, alias, 0, 8)));
        CHECK_EQUAL(read_word(far, 8 * thread), round * THREADS + thread);
        OK(slotcomm_release(own) ?: slotcomm_release(alias) ?: slotcomm_release(far));
    }
}

BEHAVIOUR(thread, all_allocate_import_and_release_at_once, .ranks = 2) {
    slotcomm_token token = share_token(1, new_slot(8 * THREADS), SLOTCOMM_READ_WRITE);
    if (me.rank == 0)
        in_threads(THREADS, cycle_slots, &token);
}

/* The daemon frees slots of this size, and on verbs registers them, on threads of its own. */
static void cycle_large_slots(int thread, void *far) {
    for (uint64_t round = 1; round <= 4; round++) {
        slotcomm_slot *own = new_slot(5 * MIB);
        write_word(own, 0, round);
        OK(flushed(slotcomm_memcpy(far, thread * MIB, own, 0, MIB)));
        OK(slotcomm_release(own));
        CHECK_EQUAL(read_word(far, thread * MIB), round);
    }
}

BEHAVIOUR(thread, large_slots_come_and_go_at_once, .ranks = 2) {
    slotcomm_slot *slot = share(1, THREADS * MIB, SLOTCOMM_READ_WRITE);
    if (me.rank == 0)
        in_threads(THREADS, cycle_large_slots, slot);
}

/* Passes numbers round a ring of the group's ranks, under a tag of its own. */
static void pass_numbers(slotcomm_group *group, uint64_t tag) {
    int rank = slotcomm_rank(group), size = slotcomm_size(group);
    slotcomm_offer offer = {.key = rank, .slot = new_slot(16)};
    slotcomm_slot *next;
    OK(slotcomm_exchange(group, tag, &offer, 1));
    OK(slotcomm_lookup(group, tag, (rank + 1) % size, &next));
    for (uint64_t round = 0; round < 50; round++) {
        OK(slotcomm_put(next, round % 2 * 8, &(uint64_t){round + tag}, 8));
        OK(slotcomm_fence(group, tag));
        CHECK_EQUAL(((uint64_t *)bytes_of(offer.slot))[round % 2], round + tag);
    }
}

static void use_own_tag(int thread, void *unused) {
    (void)unused;
    pass_numbers(me.group, (thread + me.rank) % THREADS * 1000 + 1);
}

BEHAVIOUR(thread, each_exchanges_and_fences_a_tag_of_its_own, .ranks = 3) {
    in_threads(THREADS, use_own_tag, NULL);
}

static void be_a_rank(int thread, void *unused) {
    (void)unused;
    slotcomm_join_options options =
        SLOTCOMM_JOIN_OPTIONS(.rank = thread * me.size + me.rank, .size = THREADS * me.size);
    slotcomm_group *group;
    OK(slotcomm_join(me.session, &options, &group));
    pass_numbers(group, 1);
    OK(slotcomm_leave(group));
}

BEHAVIOUR(thread, threads_of_one_session_can_be_ranks, .ranks = 2, .unjoined = true) {
    in_threads(THREADS, be_a_rank, NULL);
}

static void wait_or_work(int thread, void *slot) {
    if (thread > 0) {
        OK(slotcomm_fence_slot(slot, 0, 1));
        return;
    }
    for (int i = 1; i < THREADS; i++) {
        slotcomm_slot *alias = imported(token_of(slot, SLOTCOMM_READ_WRITE));
        OK(slotcomm_fence(me.group, 0));
        OK(try_write(alias));
    }
}

BEHAVIOUR(thread, waiters_do_not_hold_up_the_session, .ranks = 2) {
    in_threads(THREADS, wait_or_work, new_slot(8));
}

static void wait_for_the_dead(int thread, void *unused) {
    (void)unused;
    notify(1);
    FAILS_SAYING(slotcomm_fence(me.group, thread), SLOTCOMM_EDEAD, "rank 1");
}

BEHAVIOUR(thread, a_death_wakes_them_all, .ranks = 2) {
    if (me.rank == 0) {
        in_threads(THREADS, wait_for_the_dead, NULL);
        return;
    }
    for (int thread = 0; thread < THREADS; thread++)
        await(0);
    kill_rank(1);
}
