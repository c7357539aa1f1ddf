/* Processes of different users. */
#include "tests/harness.h"

enum { STRANGER = 65534 };

static void make_stranger_of(int rank) {
    if (me.rank == rank)
        become_user(STRANGER);
}

BEHAVIOUR(user, a_token_works_for_a_stranger_but_maps_nothing, .ranks = 2, .needs_root = true) {
    static const size_t sizes[] = {8, 5000, 3 * MIB};
    make_stranger_of(0);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        size_t size = sizes[i];
        slotcomm_slot *slot = share_pattern(1, size, 1, SLOTCOMM_READ_WRITE);
        if (me.rank == 1) {
            OK(slotcomm_fence_slot(slot, 2, 2));
            CHECK(pattern_holds(bytes_of(slot), size, 1));
            continue;
        }
        CHECK(slotcomm_slot_data(slot) == NULL);
        slotcomm_slot *own = new_slot(size);
        char *data = pattern_new(size, 2);
        OK(flushed(slotcomm_memcpy(own, 0, slot, 0, size)));
        OK(flushed(slotcomm_put(slot, 0, data, size)));
        OK(flushed(slotcomm_get(data, slot, 0, size)));
        CHECK(pattern_holds(data, size, 2));
        OK(flushed(slotcomm_memcpy(slot, 0, own, 0, size)));
        free(data);
    }
}

BEHAVIOUR(user, a_strangers_access_ends_as_anybodys_does, .ranks = 2, .needs_root = true) {
    make_stranger_of(0);
    slotcomm_slot *read_only = share(1, 8, SLOTCOMM_READ);
    slotcomm_slot *released = share(1, 8, SLOTCOMM_READ_WRITE);
    if (me.rank == 1)
        OK(slotcomm_release(released));
    meet();
    if (me.rank == 1)
        return;
    FAILS(try_write(read_only), SLOTCOMM_EREADONLY);
    FAILS(try_write(released), SLOTCOMM_ESTALE);
    kill_rank(1);
    SOON_FAILS(try_read(read_only), SLOTCOMM_EDEAD, "");
}

BEHAVIOUR(user, group_names_are_private, .ranks = 2, .unjoined = true, .needs_root = true) {
    make_stranger_of(1);
    meet();
    slotcomm_join_options options = SLOTCOMM_JOIN_OPTIONS(.timeout_ms = 300);
    FAILS(slotcomm_join(me.session, &options, &me.group), SLOTCOMM_ETIMEDOUT);
}

BEHAVIOUR(user, ranks_need_no_privilege, .ranks = 2, .unjoined = true, .needs_root = true) {
    become_user(STRANGER);
    OK(slotcomm_join(me.session, NULL, &me.group));
    slotcomm_slot *own = exchange_new_slots(0, MIB);
    write_word(looked_up(0, 1 - me.rank), 0, 42);
    OK(slotcomm_fence(me.group, 0));
    CHECK_EQUAL(read_word(own, 0), 42);
}

SCENARIO(user, each_sees_only_their_own_slots_and_root_sees_all, .ranks = 2, .own_daemons = true,
         .unjoined = true, .needs_root = true) {
    make_stranger_of(1);
    new_slot(1000 + me.rank);
    meet();
    slotcomm_table *slots;
    OK(slotcomm_inspect(me.session, "slots", &slots));
    bool seen[2] = {false, false};
    for (size_t row = 0; row < slots->row_count; row++)
        for (int rank = 0; rank < 2; rank++)
            seen[rank] |= cell_of(slots, row, "size")->number == 1000U + rank;
    CHECK(seen[1] && seen[0] == (me.rank == 0));
    slotcomm_table_free(slots);
}
