/* Batches of pieces, each with a completion and an error of its own. */
#include "tests/harness.h"

#include <string.h>

static slotcomm_request *submit_whole(slotcomm_slot *dst, slotcomm_slot *src) {
    slotcomm_request *request;
    OK(slotcomm_submit(dst, src, &(slotcomm_piece){.size = slotcomm_slot_size(src)}, 1, &request));
    return request;
}

/* Copies pieces of growing size, in reverse order, out to rank 1 and back. */
static void scatter_and_gather(slotcomm_slot *near) {
    enum { COUNT = 18 };
    size_t size = slotcomm_slot_size(near), total = ((size_t)1 << COUNT) - 1;
    slotcomm_slot *far = share(1, size, SLOTCOMM_READ_WRITE);
    if (me.rank == 1)
        return;
    slotcomm_piece out[COUNT], back[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        size_t length = (size_t)1 << i, here = length - 1, there = size - here - length;
        out[i] = (slotcomm_piece){.dst_offset = there, .src_offset = here, .size = length};
        back[i] = (slotcomm_piece){.dst_offset = here, .src_offset = there, .size = length};
    }
    slotcomm_request *request;
    pattern_fill(bytes_of(near), total, 1);
    OK(slotcomm_submit(far, near, out, COUNT, &request));
    memset(out, 0xff, sizeof out);
    OK(slotcomm_wait(&request));
    CHECK(request == NULL);
    memset(bytes_of(near), 0, total);
    OK(slotcomm_submit(near, far, back, COUNT, &request));
    memset(back, 0xff, sizeof back);
    OK(slotcomm_wait(&request));
    CHECK(pattern_holds(bytes_of(near), total, 1));
    CHECK(received_count(far) == COUNT && sent_count(far) == COUNT);
    CHECK(received_count(near) == COUNT && sent_count(near) == COUNT);
}

BEHAVIOUR(request, pieces_go_out_and_back_and_count_one_each, .ranks = 2) {
    static char memory[MIB];
    scatter_and_gather(new_slot(MIB));
    scatter_and_gather(wrapped_slot(memory, sizeof memory));
}

BEHAVIOUR(request, a_batch_may_be_longer_than_any_queue, .ranks = 2) {
    enum { COUNT = 50000 };
    static slotcomm_piece pieces[COUNT];
    slotcomm_slot *far = share_pattern(1, COUNT * 8, 1, SLOTCOMM_READ), *near = new_slot(COUNT * 8);
    for (size_t i = 0; i < COUNT; i++)
        pieces[i] = (slotcomm_piece){.dst_offset = i * 8, .src_offset = i * 8, .size = 8};
    slotcomm_request *request;
    OK(slotcomm_submit(near, far, pieces, COUNT, &request));
    OK(slotcomm_wait(&request));
    CHECK(pattern_holds(bytes_of(near), COUNT * 8, 1));
}

BEHAVIOUR(request, testing_alone_drives_it_to_its_end, .ranks = 2) {
    static char memory[12 * MIB];
    slotcomm_slot *far = share_pattern(1, sizeof memory, 1, SLOTCOMM_READ);
    slotcomm_request *request = submit_whole(wrapped_slot(memory, sizeof memory), far);
    for (bool done = false; !done; sched_yield()) {
        OK(slotcomm_test(&request, &done));
        CHECK(done == (request == NULL));
    }
    CHECK(pattern_holds(memory, sizeof memory, 1));
}

BEHAVIOUR(request, one_bad_piece_starts_none, .ranks = 2) {
    slotcomm_slot *far = share(1, 64, SLOTCOMM_READ_WRITE), *near = patterned_slot(64, 1);
    slotcomm_piece pieces[] = {{0, 0, 8}, {8, 8, 8}, {60, 0, 8}};
    slotcomm_request *request;
    FAILS(slotcomm_submit(far, near, pieces, 3, &request), SLOTCOMM_ERANGE);
    pieces[2] = (slotcomm_piece){0, SIZE_MAX, 2};
    FAILS(slotcomm_submit(far, near, pieces, 3, &request), SLOTCOMM_ERANGE);
    OK(slotcomm_fence(me.group, 0));
    CHECK_EQUAL(received_count(far), 0);
    CHECK_EQUAL(read_word(far, 0), 0);
}

BEHAVIOUR(request, an_empty_batch_completes_and_counts_nothing, .ranks = 2) {
    slotcomm_slot *far = share(1, 8, SLOTCOMM_READ_WRITE);
    slotcomm_request *request;
    OK(slotcomm_submit(far, new_slot(8), NULL, 0, &request));
    OK(slotcomm_wait(&request));
    CHECK_EQUAL(received_count(far), 0);
}

SCENARIO(request, a_null_request_is_complete_but_cannot_be_all_that_is_awaited) {
    slotcomm_request *requests[2] = {NULL, NULL};
    bool done = false;
    size_t index;
    OK(slotcomm_test(&requests[0], &done));
    CHECK(done);
    OK(slotcomm_wait(&requests[0]));
    FAILS(slotcomm_wait_any(requests, 2, &index), SLOTCOMM_EINVAL);
    CHECK_EQUAL(index, 2);
}

BEHAVIOUR(request, wait_any_gives_each_of_hundreds_once, .ranks = 2) {
    enum { COUNT = 300, SIZE = 40000 };
    slotcomm_slot *far = share_pattern(1, SIZE, 1, SLOTCOMM_READ), *copies[COUNT];
    slotcomm_request *requests[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        requests[i] = submit_whole(copies[i] = new_slot(SIZE), far);
    for (size_t i = 0; i < COUNT; i++) {
        size_t index;
        OK(slotcomm_wait_any(requests, COUNT, &index));
        CHECK(index < COUNT && requests[index] == NULL && copies[index] != NULL);
        CHECK(pattern_holds(bytes_of(copies[index]), SIZE, 1));
        copies[index] = NULL;
    }
}

BEHAVIOUR(request, a_flush_covers_it_and_closing_frees_it, .ranks = 2) {
    slotcomm_slot *far = share_pattern(1, MIB, 1, SLOTCOMM_READ), *near = new_slot(MIB);
    slotcomm_request *request = submit_whole(near, far);
    OK(slotcomm_flush(me.session));
    CHECK(pattern_holds(bytes_of(near), MIB, 1));
    bool done;
    OK(slotcomm_test(&request, &done));
    CHECK(done);
    submit_whole(near, far);
    OK(slotcomm_fence(me.group, 0));
}

ACROSS_NODES(request, it_waits_for_its_own_batch_and_gets_its_own_error, .ranks_on = {1, 1, 1},
             .own_daemons = true) {
    size_t size = daemons_use_adapter() ? 8 : MIB; /* what only a running daemon takes */
    slotcomm_slot *source = patterned_slot(size, 1), *silent = share(1, MIB, SLOTCOMM_READ_WRITE);
    slotcomm_slot *healthy = share(2, MIB, SLOTCOMM_READ_WRITE);
    if (me.rank != 0)
        return;
    stop_daemon(1);
    slotcomm_request *requests[] = {submit_whole(silent, source), submit_whole(healthy, source)};
    size_t index;
    OK(slotcomm_wait_any(requests, 2, &index));
    CHECK_EQUAL(index, 1);

    bool done;
    OK(slotcomm_test(&requests[0], &done));
    CHECK(!done);
    OK(slotcomm_set_timeout(me.session, 20));
    FAILS(slotcomm_wait(&requests[0]), SLOTCOMM_ETIMEDOUT);
    FAILS(slotcomm_wait_any(requests, 2, &index), SLOTCOMM_ETIMEDOUT);
    CHECK(index == 2 && requests[0] != NULL);
    OK(slotcomm_set_timeout(me.session, 0));

    kill_daemon(1);
    OK(slotcomm_flush(me.session));
    FAILS_SAYING(slotcomm_wait(&requests[0]), SLOTCOMM_ENODE, daemon_of(1)->address);
    CHECK(requests[0] == NULL);
    OK(slotcomm_flush(me.session));
}
