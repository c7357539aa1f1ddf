/* Indexed and strided transfers and accumulates, against plain loops. */
#include "tests/harness.h"

#include <string.h>
#include <sys/mman.h>

enum { ARRAY = 1 << 20, MOST = 12000 };

/* A pattern, and the indices that it stands for. */
struct choice {
    slotcomm_pattern *pattern;
    uint64_t indices[MOST];
};

static void choose_list(struct choice *choice, uint64_t *seed, size_t size, size_t count) {
    static uint32_t narrow[MOST];
    bool wide = random_below(seed, 2);
    for (size_t i = 0; i < count; i++)
        choice->indices[i] = narrow[i] = random_below(seed, (ARRAY - 64) / size);
    OK(slotcomm_pattern_list(me.session, size, wide ? (void *)choice->indices : narrow,
                             wide ? 8 : 4, count, &choice->pattern));
}

/* Gives the number of elements. */
static size_t choose_block(struct choice *choice, uint64_t *seed, size_t size) {
    size_t shape[8], starts[8], counts[8], count = 1, room = (ARRAY - 64) / size;
    size_t dimensions = 1 + random_below(seed, 8);
    room = room < MOST ? room : MOST;
    for (size_t d = 0; d < dimensions; room /= shape[d++]) {
        shape[d] = 1 + random_below(seed, d + 1 == dimensions || room < 4 ? room : 4);
        starts[d] = random_below(seed, shape[d] / 2 + 1) % shape[d];
        count *= counts[d] = 1 + random_below(seed, shape[d] - starts[d]);
    }
    for (size_t i = 0; i < count; i++) {
        choice->indices[i] = 0;
        for (size_t d = dimensions, rest = i, stride = 1; d-- > 0;
             rest /= counts[d], stride *= shape[d])
            choice->indices[i] += (starts[d] + rest % counts[d]) * stride;
    }
    OK(slotcomm_pattern_block(me.session, size, dimensions, shape, starts, counts,
                              &choice->pattern));
    return count;
}

static void choose_stride(struct choice *choice, size_t stride, size_t count) {
    choice->pattern = NULL;
    for (size_t i = 0; i < count; i++)
        choice->indices[i] = i * stride;
}

static void loop(char *to, const struct choice *to_places, const char *from,
                 const struct choice *from_places, size_t size, size_t count, bool adds) {
    for (size_t i = 0; i < count; i++) {
        uint32_t sum, operand;
        char *place = to + to_places->indices[i] * size;
        const char *element = from + from_places->indices[i] * size;
        if (adds) {
            memcpy(&sum, place, sizeof sum);
            memcpy(&operand, element, sizeof operand);
            sum += operand;
        }
        memcpy(place, adds ? (char *)&sum : element, size);
    }
}

BEHAVIOUR(indexed, random_transfers_match_plain_loops, .ranks = 2) {
    static const size_t SIZES[] = {1, 2, 4, 8, 16, 24, 40000};
    static struct choice far, near;
    slotcomm_slot *slot = share_pattern(1, ARRAY, 1, SLOTCOMM_READ_WRITE);
    if (me.rank == 1)
        return;
    char *model = pattern_new(ARRAY, 1), *mine = pattern_new(ARRAY, 2),
         *expected = pattern_new(ARRAY, 2), *seen = malloc(ARRAY);
    uint64_t seed = 3, puts = 0;
    for (int turn = 0; turn < 150; turn++) {
        bool gets = turn % 3 == 1, adds = turn % 3 == 2;
        size_t size = adds ? 4 : SIZES[random_below(&seed, COUNT_OF(SIZES))],
               offset = random_below(&seed, 64);
        size_t room = (ARRAY - 64) / size / 3,
               count = random_below(&seed, room < MOST ? room : MOST);
        size_t form = random_below(&seed, adds ? 4 : 5), far_stride = 1 + turn % 2 * 2,
               near_stride = 1 + turn / 2 % 3;
        count = turn % 25 ? count : 0;
        if (form == 0)
            count = choose_block(&far, &seed, size);
        else if (form < 3)
            choose_list(&far, &seed, size, count);
        else
            choose_stride(&far, form == 4 ? far_stride : 1, count);
        if (form == 1 || form == 3 || (form == 0 && turn % 2))
            choose_list(&near, &seed, size, count);
        else
            choose_stride(&near, form == 4 ? near_stride : 1, count);
        /* Large elements travel one by one, so a repeated index has no order. */
        if (size > KIB && (gets ? near : far).pattern && (gets || form)) {
            slotcomm_pattern_free((gets ? &near : &far)->pattern);
            choose_stride(gets ? &near : &far, 1, count);
            form = far.pattern || near.pattern ? form : 4;
            far_stride = near_stride = 1;
            if (form == 4)
                choose_stride(&far, 1, count);
        }

        if (gets) {
            OK(form == 4
                   ? slotcomm_get_strided(mine, near_stride, slot, offset, far_stride, size, count)
                   : slotcomm_get_indexed(mine, ARRAY, near.pattern, slot, offset, far.pattern));
            loop(expected, &near, model + offset, &far, size, count, false);
        } else {
            OK(form == 4
                   ? slotcomm_put_strided(slot, offset, far_stride, mine, near_stride, size, count)
               : adds ? slotcomm_accumulate_indexed(slot, offset, far.pattern, mine, ARRAY,
                                                    near.pattern, SLOTCOMM_UINT32, SLOTCOMM_SUM)
                      : slotcomm_put_indexed(slot, offset, far.pattern, mine, ARRAY, near.pattern));
            loop(model + offset, &far, mine, &near, size, count, adds);
            puts++;
        }
        slotcomm_pattern_free(far.pattern);
        slotcomm_pattern_free(near.pattern);
        OK(slotcomm_flush(me.session));
        OK(flushed(slotcomm_get(seen, slot, 0, ARRAY)));
        CHECK(memcmp(seen, model, ARRAY) == 0 && memcmp(mine, expected, ARRAY) == 0);
    }
    CHECK(received_count(slot) == puts && sent_count(slot) == 150 + 50);
    free(model);
    free(mine);
    free(expected);
    free(seen);
}

SCENARIO(indexed, another_node_keeps_a_pattern_once_and_until_it_is_freed, .ranks = 2, .nodes = 2,
         .own_daemons = true) {
    static uint64_t indices[MIB / 8], values[MIB / 8];
    slotcomm_slot *slots[] = {share(1, 8, SLOTCOMM_READ_WRITE), share(1, 8, SLOTCOMM_READ_WRITE)};
    slotcomm_pattern *pattern = NULL;
    uint64_t before = status_number("bytes");
    for (int turn = 0; turn < 2; turn++) {
        meet();
        if (me.rank == 0)
            OK(slotcomm_pattern_list(me.session, 8, indices, 8, COUNT_OF(indices), &pattern));
        for (int i = 0; me.rank == 0 && i < 4; i++)
            OK(flushed(
                slotcomm_put_indexed(slots[i % 2], 0, pattern, values, sizeof values, NULL)));
        meet();
        CHECK(me.rank == 0 || (status_number("bytes") - before) / MIB == 1);
        meet();
        if (me.rank == 0 && turn == 1)
            kill_rank(0);
        slotcomm_pattern_free(pattern);
        EVENTUALLY(me.rank == 0 || status_number("bytes") <= before);
    }
}

BEHAVIOUR(indexed, bad_input_changes_nothing, .ranks = 2) {
    slotcomm_slot *slot = share(1, 64, SLOTCOMM_READ_WRITE), *fixed = share(1, 64, SLOTCOMM_READ);
    slotcomm_pattern *two, *three, *none;
    double row[9] = {1, 2, 3}, packed[2];
    OK(slotcomm_pattern_list(me.session, 8, (uint32_t[]){2, 8}, 4, 2, &two));
    OK(slotcomm_pattern_list(me.session, 8, (uint32_t[]){0, 1, 2}, 4, 3, &three));
    FAILS_SAYING(slotcomm_put_indexed(slot, 0, two, row, sizeof row, NULL), SLOTCOMM_ERANGE,
                 "index 8 at position 1");
    FAILS_SAYING(slotcomm_put_indexed(slot, 0, NULL, row, 64, two), SLOTCOMM_ERANGE, "the source");
    FAILS(slotcomm_get_indexed(row, 16, NULL, slot, 0, three), SLOTCOMM_ERANGE);
    FAILS_SAYING(slotcomm_put_indexed(slot, 0, three, row, sizeof row, two), SLOTCOMM_EINVAL,
                 "agree");
    FAILS(slotcomm_put_indexed(slot, 0, NULL, row, sizeof row, NULL), SLOTCOMM_EINVAL);
    FAILS(slotcomm_put_indexed(slot, 0, three, NULL, sizeof row, NULL), SLOTCOMM_EINVAL);
    if (me.rank == 0)
        FAILS(slotcomm_put_indexed(fixed, 0, three, row, sizeof row, NULL), SLOTCOMM_EREADONLY);
    FAILS(slotcomm_put_strided(slot, 0, 0, row, 1, 8, 2), SLOTCOMM_EINVAL);
    FAILS(slotcomm_put_strided(slot, 0, 8, row, 1, 8, 2), SLOTCOMM_ERANGE);
    FAILS_SAYING(slotcomm_accumulate(slot, 0, row, 2, SLOTCOMM_DOUBLE, SLOTCOMM_XOR),
                 SLOTCOMM_EINVAL, "xor does not fit the type double");
    FAILS_SAYING(slotcomm_accumulate(slot, 0, row, SIZE_MAX / 4, SLOTCOMM_DOUBLE, SLOTCOMM_SUM),
                 SLOTCOMM_ERANGE, "overflow");
    FAILS(slotcomm_accumulate_indexed(slot, 0, three, row, sizeof row, NULL, SLOTCOMM_FLOAT,
                                      SLOTCOMM_SUM),
          SLOTCOMM_EINVAL);
    FAILS(slotcomm_pattern_list(me.session, 8, row, 8, SIZE_MAX / 4, &none), SLOTCOMM_ERANGE);
    FAILS(slotcomm_pattern_block(me.session, 8, 1, (size_t[]){4}, (size_t[]){3}, (size_t[]){2},
                                 &none),
          SLOTCOMM_ERANGE);
    FAILS(slotcomm_pack(packed, row, 64, two), SLOTCOMM_ERANGE);
    OK(slotcomm_pack(packed, row, sizeof row, two));
    CHECK(packed[0] == 3 && packed[1] == 0);
    OK(slotcomm_unpack(row, sizeof row, two, (double[]){5, 6}));
    CHECK(row[2] == 5 && row[8] == 6);
    OK(slotcomm_fence(me.group, 0));
    CHECK(received_count(slot) == 0 && (me.rank == 0 || is_zero(bytes_of(slot), 64)));
}

enum { LENGTH = 50000, ROUNDS = 20, THREADS = 2 };

static void add_ones(int thread, void *slot) {
    static _Thread_local float ones[LENGTH];
    static _Thread_local uint32_t backwards[LENGTH];
    slotcomm_pattern *pattern;
    for (uint32_t i = 0; i < LENGTH; i++) {
        ones[i] = 1;
        backwards[i] = LENGTH - 1 - i;
    }
    OK(slotcomm_pattern_list(me.session, 4, backwards, 4, LENGTH, &pattern));
    for (int round = 0; round < ROUNDS; round++) {
        OK((round + thread) % 2
               ? slotcomm_accumulate(slot, 0, ones, LENGTH, SLOTCOMM_FLOAT, SLOTCOMM_SUM)
               : slotcomm_accumulate_indexed(slot, 0, pattern, ones, sizeof ones, NULL,
                                             SLOTCOMM_FLOAT, SLOTCOMM_SUM));
        OK(slotcomm_accumulate(slot, 4 * LENGTH, &(uint16_t){0x3c00}, 1, SLOTCOMM_FP16,
                               SLOTCOMM_SUM));
    }
    OK(slotcomm_raise(&(slotcomm_signal){.slot = slot, 4 * LENGTH + 8, 1, .add = true}));
    slotcomm_pattern_free(pattern);
}

BEHAVIOUR(accumulate, concurrent_ones_lose_no_update, .ranks = 4) {
    slotcomm_slot *slot = share(0, 4 * LENGTH + 16, SLOTCOMM_READ_WRITE);
    in_threads(THREADS, add_ones, slot);
    if (me.rank != 0)
        return;
    OK(slotcomm_await(&(slotcomm_condition){.slot = slot, 4 * LENGTH + 8, SLOTCOMM_EQ, 4 * THREADS},
                      NULL));
    for (size_t i = 0; i < LENGTH; i++)
        CHECK_EQUAL(((float *)bytes_of(slot))[i], 4 * THREADS * ROUNDS);
    CHECK_EQUAL(read_word(slot, 4 * LENGTH), 0x5900); /* 160 in fp16 */
    CHECK_EQUAL(received_count(slot), 2 * 4 * THREADS * ROUNDS);
}

ACROSS_NODES(accumulate, a_stuck_one_delays_only_its_range_and_only_until_it_dies, .ranks = 4,
             .nodes = 2) {
    slotcomm_slot *slot = share(0, MIB, SLOTCOMM_READ_WRITE);
    static const uint64_t ONE = 1;
    if (me.rank == 1) {
        hang_at_fault(2);
        slotcomm_accumulate(slot, 0, mmap(NULL, 8, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                            1, SLOTCOMM_UINT64, SLOTCOMM_SUM);
    } else if (me.rank == 2) {
        await(1);
        OK(slotcomm_accumulate(slot, 0, &ONE, 1, SLOTCOMM_UINT64, SLOTCOMM_SUM));
        OK(slotcomm_raise(&(slotcomm_signal){.slot = slot, 8, .value = 1}));
        notify(0);
        notify(3);
        OK(slotcomm_flush(me.session));
    } else if (me.rank == 3) {
        await(2);
        OK(flushed(slotcomm_accumulate(slot, MIB / 2, &ONE, 1, SLOTCOMM_UINT64, SLOTCOMM_SUM)));
        CHECK(read_word(slot, MIB / 2) == 1 && read_word(slot, 0) == 0 && read_word(slot, 8) == 0);
        await_asleep(0);
        kill_rank(1);
    } else {
        await(2);
        notify(3);
        OK(slotcomm_accumulate(slot, 0, &ONE, 1, SLOTCOMM_UINT64, SLOTCOMM_SUM));
        EVENTUALLY(read_word(slot, 8) == 1);
        CHECK_EQUAL(read_word(slot, 0), 2);
    }
}
