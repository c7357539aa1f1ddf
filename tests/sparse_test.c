/* Sparse exchange and fetch-all. */
#include "tests/harness.h"

#include <string.h>

enum { IDS = 23, MOST_PARCELS = 8 };

static int rank_of(uint64_t id, void *context) {
    (void)context;
    return id < IDS ? (int)id % me.size : -7;
}

/* Every rank can work out what any other sends. Odd steps repeat the one before. */
static size_t make_parcels(int rank, size_t step, slotcomm_parcel parcels[MOST_PARCELS]) {
    static const size_t BOUNDS[] = {1, 100, 5000, 200000};
    uint64_t state = step / 2 * 100 + rank + 1;
    size_t count = random_below(&state, MOST_PARCELS + 1);
    for (size_t i = 0; i < count; i++) {
        parcels[i].from = random_below(&state, 2);
        parcels[i].to = random_below(&state, step % 8 < 4 ? IDS : 2);
        parcels[i].size = random_below(&state, BOUNDS[random_below(&state, COUNT_OF(BOUNDS))]);
    }
    return count;
}

static void exchange_and_check(slotcomm_sparse *cache, size_t step) {
    slotcomm_parcel own[MOST_PARCELS], theirs[MOST_PARCELS];
    const slotcomm_parcel *received, *next;
    size_t count = make_parcels(me.rank, step, own), received_count;
    for (size_t i = 0; i < count; i++)
        own[i].data = pattern_new(own[i].size, step + me.rank * 100 + i);
    OK(slotcomm_sparse_exchange(cache, own, count, rank_of, NULL, &received, &received_count));
    next = received;
    for (int rank = 0; rank < me.size; rank++)
        for (size_t i = 0, sent = make_parcels(rank, step, theirs); i < sent; i++) {
            if (rank_of(theirs[i].to, NULL) != me.rank)
                continue;
            CHECK(received_count-- > 0 && next->from == theirs[i].from && next->to == theirs[i].to);
            CHECK(next->size == theirs[i].size &&
                  pattern_holds(next->data, next->size, step + rank * 100 + i));
            CHECK(rank != me.rank || next->data == own[i].data);
            next++;
        }
    CHECK_EQUAL(received_count, 0);
    for (size_t i = 0; i < count; i++)
        free((void *)own[i].data);
}

static void match_the_model(void) {
    slotcomm_sparse *caches[2];
    OK(slotcomm_sparse_create(me.group, NULL, &caches[0]));
    OK(slotcomm_sparse_create(
        me.group,
        &(slotcomm_sparse_options)SLOTCOMM_SPARSE_OPTIONS(.max_transfer = 30011 + me.rank),
        &caches[1]));
    for (size_t step = 0; step < 40; step++)
        exchange_and_check(caches[(step + me.rank) % 3 == 0], step);
    slotcomm_sparse_free(caches[0]);
    slotcomm_sparse_free(caches[1]);
}

SCENARIO_OF(sparse, matches_the_model_alone, match_the_model, .ranks = 1)
SCENARIO_OF(sparse, matches_the_model_as_4, match_the_model, .ranks = 4)
SCENARIO_OF(sparse, matches_the_model_as_9, match_the_model, .ranks = 9)
ACROSS_NODES_OF(sparse, matches_the_model_as_1_1, match_the_model, .ranks_on = {1, 1})
ACROSS_NODES_OF(sparse, matches_the_model_as_2_3_1, match_the_model, .ranks_on = {2, 3, 1})

BEHAVIOUR(sparse, parcels_can_be_passed_on_and_bad_ids_stop_all, .ranks = 3) {
    slotcomm_sparse *cache;
    const slotcomm_parcel *received;
    size_t count;
    char *data = pattern_new(5000, me.rank);
    slotcomm_parcel parcels[2] = {{.to = me.rank == 2 ? 99 : 0, .data = data, .size = 5000}};
    OK(slotcomm_sparse_create(me.group, NULL, &cache));
    FAILS_SAYING(slotcomm_sparse_exchange(cache, parcels, 1, rank_of, NULL, &received, &count),
                 SLOTCOMM_EINVAL, "rank 2: the id 99 is mapped to no rank");
    parcels[0].to = me.rank + 1;
    OK(slotcomm_sparse_exchange(cache, parcels, 1, rank_of, NULL, &received, &count));
    parcels[1] = received[0]; /* it stays here, while new bytes come from the same rank */
    pattern_fill(data, 5000, 50);
    OK(slotcomm_sparse_exchange(cache, parcels, 2, rank_of, NULL, &received, &count));
    OK(slotcomm_sparse_exchange(cache, received, count, rank_of, NULL, &received, &count));
    CHECK(count == 2 && pattern_holds(received[me.rank != 0].data, 5000, (me.rank + 2) % 3));
    CHECK(pattern_holds(received[me.rank == 0].data, 5000, 50));
    slotcomm_sparse_free(cache);
    free(data);
}

static size_t text_size(const void *text, void *calls) {
    ++*(int *)calls;
    return strlen(text);
}

static void store_text(const void *text, void *bytes, void *calls) {
    memcpy(bytes, text, text_size(text, calls));
}

static void *load_text(const void *bytes, size_t size, void *calls) {
    ++*(int *)calls;
    return strndup(bytes, size);
}

static const slotcomm_codec TEXT = {text_size, store_text, load_text};

BEHAVIOUR(sparse, objects_that_stay_never_meet_the_codec, .ranks = 2) {
    slotcomm_sparse *cache;
    const slotcomm_object *received;
    slotcomm_object objects[] = {{5, 0, me.rank ? "moves" : "stays"}};
    size_t count;
    int calls = 0;
    OK(slotcomm_sparse_create(me.group, NULL, &cache));
    OK(slotcomm_sparse_exchange_objects(cache, objects, 1, &TEXT, rank_of, &calls, &received,
                                        &count));
    CHECK(count == (me.rank ? 0 : 2) && calls == (me.rank ? 2 : 1));
    if (me.rank == 0) {
        CHECK(received[0].object == objects[0].object && received[1].from == 5 &&
              received[1].to == 0);
        CHECK_TEXT(received[1].object, "moves");
        free(received[1].object);
    }
    slotcomm_sparse_free(cache);
}

BEHAVIOUR(sparse, fetch_all_sorts_by_id_and_refuses_a_duplicate, .ranks = 4) {
    static char *const WORDS[] = {"", "one", "two", "three"};
    uint64_t ids[] = {UINT64_MAX - me.rank, 20 - me.rank, 40 - me.rank};
    uint16_t values[] = {(uint16_t)ids[0], (uint16_t)ids[1], (uint16_t)ids[2]};
    slotcomm_values *table;
    int calls = 0;
    OK(slotcomm_fetch_all(me.group, ids, values, me.rank, sizeof *values, &table));
    CHECK_EQUAL(table->count, 6);
    for (size_t i = 0; i < table->count; i++)
        CHECK(((uint16_t *)table->values)[i] == (uint16_t)table->ids[i] &&
              (!i || table->ids[i - 1] < table->ids[i]));
    slotcomm_values_free(table);

    OK(slotcomm_fetch_all_objects(me.group, &ids[1], (void *const *)&WORDS[me.rank], 1, &TEXT,
                                  &calls, &table));
    for (size_t i = 0; i < 4; i++) {
        CHECK_TEXT(((char **)table->values)[i], WORDS[3 - i]);
        free(((char **)table->values)[i]);
    }
    slotcomm_values_free(table);

    ids[0] = me.rank % 3;
    FAILS_SAYING(slotcomm_fetch_all(me.group, ids, values, 1, 2, &table), SLOTCOMM_EDUPKEY,
                 "id 0 was contributed twice, by rank 0 and rank 3");
    FAILS_SAYING(slotcomm_fetch_all(me.group, &ids[1], values, 1, me.rank ? 2 : 4, &table),
                 SLOTCOMM_EMISMATCH, "count");
    CHECK(table == NULL);
}
