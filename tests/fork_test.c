/* Programs that fork. */
#include "tests/harness.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void use_inherited_handles(void *slot) {
    slotcomm_slot *fresh;
    FAILS(slotcomm_put(slot, 0, "x", 1), SLOTCOMM_EFORKED);
    FAILS(slotcomm_get(&(char){0}, slot, 0, 1), SLOTCOMM_EFORKED);
    FAILS(slotcomm_flush(me.session), SLOTCOMM_EFORKED);
    FAILS(slotcomm_fence_slot(slot, 0, 1), SLOTCOMM_EFORKED);
    FAILS(slotcomm_alloc(me.session, 8, NULL, &fresh), SLOTCOMM_EFORKED);
    FAILS(slotcomm_fence(me.group, 0), SLOTCOMM_EFORKED);
    close_session();
}

BEHAVIOUR(fork, inherited_handles_fail_and_closing_them_spares_the_parent, .ranks = 2) {
    slotcomm_slot *slot = share(1, 8, SLOTCOMM_READ_WRITE);
    OK(try_read(slot));
    CHECK_EQUAL(process_call(use_inherited_handles, slot), 0);
    OK(slotcomm_fence(me.group, 0));
    CHECK_EQUAL(read_word(slot, 0), 0);
}

static void write_through_own_session(void *token) {
    OK(slotcomm_connect(NULL, &me.session));
    write_word(imported(*(slotcomm_token *)token), 8 * me.rank, 42);
    close_session();
}

BEHAVIOUR(fork, a_child_may_connect_for_itself, .ranks = 2) {
    slotcomm_token token = share_token(1, new_slot(16), SLOTCOMM_READ_WRITE);
    slotcomm_slot *slot = imported(token);
    OK(try_read(slot));
    CHECK_EQUAL(process_call(write_through_own_session, &token), 0);
    CHECK_EQUAL(read_word(slot, 8 * me.rank), 42);
}

BEHAVIOUR(fork, programs_started_during_puts_harm_no_data, .ranks = 2) {
    enum { PARTS = 8 };
    slotcomm_slot *target = share(1, PARTS * MIB, SLOTCOMM_READ_WRITE);
    char *data = pattern_new(PARTS * MIB, 1);
    for (size_t part = 0; part < PARTS && me.rank == 0; part++) {
        OK(slotcomm_put(target, part * MIB, data + part * MIB, MIB));
        CHECK_EQUAL(part % 2 ? system("true") : RUN("true").status, 0); // NOLINT(cert-env33-c)
    }
    OK(slotcomm_fence(me.group, 0));
    if (me.rank == 1)
        CHECK(pattern_holds(bytes_of(target), PARTS * MIB, 1));
    free(data);
}

SCENARIO(fork, a_started_program_inherits_no_descriptor_of_the_session) {
    new_slot(8 * MIB);
    struct outcome with_session = EXITS(0, "ls", "/proc/self/fd");
    close_session();
    struct outcome without = EXITS(0, "ls", "/proc/self/fd");
    CHECK_TEXT(with_session.output, without.output);
}

BEHAVIOUR(fork, a_living_child_does_not_hide_its_parents_death, .ranks = 2) {
    if (me.rank == 1) {
        if (fork() == 0) {
            await(0);
            _exit(EXIT_SUCCESS);
        }
        kill_rank(1);
    }
    FAILS_SAYING(slotcomm_fence(me.group, 0), SLOTCOMM_EDEAD, "rank 1");
    notify(1);
}

static void overwrite_page(void *page) {
    CHECK(pattern_holds(page, 4 * KIB, 1));
    memset(page, 0, 4 * KIB);
}

SCENARIO(fork, a_child_gets_a_private_copy_of_adopted_pages) {
    char *page = mmap(NULL, 4 * KIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pattern_fill(page, 4 * KIB, 1);
    slotcomm_slot *slot;
    OK(slotcomm_adopt(me.session, page + 64, 64, &slot));
    CHECK_EQUAL(process_call(overwrite_page, page), 0);
    CHECK(pattern_holds(page, 4 * KIB, 1));
    OK(try_write(imported(token_of(slot, SLOTCOMM_READ_WRITE))));
    CHECK_EQUAL(page[64], 'x');
}
