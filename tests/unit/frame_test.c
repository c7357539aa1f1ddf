#include "proto/error.h"
#include "proto/frame.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static const struct message SAMPLE = {.type = MESSAGE_JOIN,
                                      .id = UINT64_MAX,
                                      .text = {"a\0b", 3},
                                      .token.secret = {{1, 2, 3}},
                                      .size = UINT64_C(1) << 32};

Test(frame, decodes_to_what_was_encoded_only_once_it_is_whole) {
    struct buffer frame = {0};
    struct message decoded;
    cr_assert(frame_encode(&frame, &SAMPLE));
    for (size_t size = 0; size < frame.end; size++)
        cr_assert_eq(frame_decode(frame.memory, size, MAX_FRAME, &decoded), 0);
    cr_assert_eq(frame_decode(frame.memory, frame.end, MAX_FRAME, &decoded), (ssize_t)frame.end);
    cr_assert(decoded.type == SAMPLE.type && decoded.id == SAMPLE.id &&
              decoded.size == SAMPLE.size && !decoded.rank);
    cr_assert(decoded.text.size == 3 && memcmp(decoded.text.data, "a\0b", 3) == 0);
    cr_assert_arr_eq(&decoded.token, &SAMPLE.token, sizeof SAMPLE.token);
    buffer_free(&frame);
}

Test(frame, a_damaged_one_is_refused_or_stays_within_its_bytes) {
    unsigned seed = 1, refusals = 0;
    for (int turn = 0; turn < 20000; turn++) {
        struct buffer frame = {0};
        struct message decoded;
        frame_encode(&frame, &SAMPLE);
        frame.memory[sizeof(uint32_t) + rand_r(&seed) % (frame.end - sizeof(uint32_t))] =
            (uint8_t)rand_r(&seed);
        if (frame_decode(frame.memory, frame.end, MAX_FRAME, &decoded) == SLOTCOMM_EPROTOCOL)
            refusals++;
        else if (decoded.text.size && !range_fits((const uint8_t *)decoded.text.data - frame.memory,
                                                  decoded.text.size, frame.end))
            cr_assert_fail("the text lies outside its frame in turn %d", turn);
        buffer_free(&frame);
    }
    cr_assert(refusals > 1000);
}
