/* The group's fence, and time limits on waits. */
#include "tests/harness.h"

#include <signal.h>
#include <sys/time.h>

static void all_write_to_all(void) {
    slotcomm_slot *own = exchange_new_slots(0, 2 * 8 * me.size), *all[MOST_RANKS] = {0};
    for (int rank = 0; rank < me.size; rank++)
        all[rank] = looked_up(0, rank);
    const uint64_t *words = (const uint64_t *)bytes_of(own);
    for (uint64_t round = 1; round <= 100; round++) {
        size_t half = round % 2 * me.size;
        for (int rank = 0; rank < me.size; rank++)
            OK(slotcomm_put(all[rank], 8 * (half + me.rank), &round, 8));
        OK(slotcomm_fence(me.group, round % 3 ? 0 : round));
        for (int rank = 0; rank < me.size; rank++)
            CHECK_EQUAL(words[half + rank], round);
    }
}

SCENARIO_OF(fence, shows_earlier_puts_of_one, all_write_to_all, .ranks = 1)
SCENARIO_OF(fence, shows_earlier_puts_of_two, all_write_to_all, .ranks = 2)
SCENARIO_OF(fence, shows_earlier_puts_of_sixteen, all_write_to_all, .ranks = 16)
ACROSS_NODES_OF(fence, shows_earlier_puts_of_two, all_write_to_all, .ranks_on = {1, 1})
ACROSS_NODES_OF(fence, shows_earlier_puts_of_seven, all_write_to_all, .ranks_on = {2, 1, 4})

BEHAVIOUR(fence, it_shows_large_puts_and_completes_gets, .ranks = 3) {
    size_t size = 5 * MIB;
    slotcomm_slot *own = exchange_new_slots(0, size), *next = looked_up(0, (me.rank + 1) % 3);
    char *data = calloc(size, 1);
    OK(slotcomm_memcpy(next, 0, patterned_slot(size, me.rank), 0, size));
    OK(slotcomm_fence(me.group, 0));
    CHECK(pattern_holds(bytes_of(own), size, (me.rank + 2) % 3));
    OK(slotcomm_get(data, next, 0, size));
    OK(slotcomm_fence(me.group, 0));
    CHECK(pattern_holds(data, size, me.rank));
    free(data);
}

BEHAVIOUR(fence, meeting_an_exchange_is_an_error_for_all, .ranks = 3) {
    FAILS(me.rank == 1 ? slotcomm_exchange(me.group, 0, NULL, 0) : slotcomm_fence(me.group, 0),
          SLOTCOMM_EMISMATCH);
}

/* Rank 0 times out twice before the others arrive. */
static void time_out_and_go_on(int (*collective)(void)) {
    if (me.rank == 0) {
        OK(slotcomm_set_timeout(me.session, 20));
        FAILS(collective(), SLOTCOMM_ETIMEDOUT);
        FAILS(collective(), SLOTCOMM_ETIMEDOUT);
        OK(slotcomm_set_timeout(me.session, 0));
    }
    meet();
    OK(collective());
}

static int fence(void) {
    return slotcomm_fence(me.group, 0);
}

static int offer_own_slot(void) {
    static slotcomm_offer offer;
    if (!offer.slot)
        offer = (slotcomm_offer){.key = me.rank, .slot = new_slot(8)};
    return slotcomm_exchange(me.group, 0, &offer, 1);
}

BEHAVIOUR(fence, a_collective_that_timed_out_goes_on_when_called_again, .ranks = 3) {
    time_out_and_go_on(fence);
    time_out_and_go_on(offer_own_slot);
    time_out_and_go_on(fence);
    OK(try_write(looked_up(0, 0)));
}

SCENARIO(fence, the_time_limit_may_be_given_on_connecting) {
    close_session();
    slotcomm_connect_options options = SLOTCOMM_CONNECT_OPTIONS(.timeout_ms = 1000);
    OK(slotcomm_connect(&options, &me.session));
    FAILS(slotcomm_fence_slot(new_slot(8), 0, 1), SLOTCOMM_ETIMEDOUT);
}

BEHAVIOUR(fence, the_largest_time_limit_does_not_wrap_around, .ranks = 2) {
    OK(slotcomm_set_timeout(me.session, UINT64_MAX));
    if (me.rank == 0)
        notify(1);
    else
        await_asleep(0);
    OK(fence());
}

ACROSS_NODES(fence, a_flush_that_timed_out_cancels_nothing, .ranks_on = {1, 1},
             .own_daemons = true) {
    slotcomm_slot *target = share(1, MIB, SLOTCOMM_READ_WRITE), *own = patterned_slot(MIB, 1);
    if (me.rank == 0) {
        slotcomm_slot *bystander = new_slot(8);
        stop_daemon(1);
        OK(slotcomm_memcpy(target, 0, own, 0, MIB));
        OK(slotcomm_set_timeout(me.session, 20));
        FAILS(slotcomm_flush(me.session), SLOTCOMM_ETIMEDOUT);
        FAILS(slotcomm_flush_slot(target), SLOTCOMM_ETIMEDOUT);
        OK(slotcomm_flush_slot(bystander));
        CHECK_EQUAL(sent_count(own), 0);
        continue_daemon(1);
        OK(slotcomm_release(target)); /* it waits whatever the limit */
    }
    meet();
    if (me.rank == 1)
        CHECK(pattern_holds(bytes_of(target), MIB, 1));
}

static void do_nothing(int signal) {
    (void)signal;
}

BEHAVIOUR(fence, the_callers_signals_interrupt_no_call, .ranks = 2) {
    struct itimerval often = {.it_interval.tv_usec = 200, .it_value.tv_usec = 200};
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &often, NULL) == 0);
    for (int tag = 0; tag < 50; tag++) {
        exchange_new_slots(tag, tag == 0 ? 32 * MIB : 8);
        OK(try_write(looked_up(tag, 1 - me.rank)));
        OK(fence());
    }
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0);
}
