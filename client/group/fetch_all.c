/* An allgather of labelled values, which every rank then sorts by id. */
#include "client/group/collective.h"
#include "proto/copy.h"
#include <inttypes.h>
#include <stdlib.h>

/* Its bytes follow, padded to 8. */
struct label {
    uint64_t id, size, rank;
};

/* Values of one size, or pointers to objects if there is a codec. */
struct contribution {
    const uint64_t *ids;
    const void *values;
    size_t count, value_size;
    const slotcomm_codec *codec;
    void *context;
};

static int pack(struct round *round, const struct contribution *own) {
    int code = check_buffer("ids", own->ids, own->count, sizeof *own->ids)
                   ?: check_buffer("values", own->values, own->count, own->value_size);
    for (size_t i = 0; !code && i < own->count; i++) {
        const void *object = own->codec ? ((void *const *)own->values)[i] : NULL;
        size_t size = own->codec ? own->codec->size(object, own->context) : own->value_size;
        struct label *label =
            size < SIZE_MAX / 4
                ? (struct label *)buffer_reserve(&round->data, sizeof *label + align_up(size, 8))
                : NULL;
        if (!label)
            return fail_no_memory();
        *label = (struct label){own->ids[i], size, (uint64_t)round->group->rank};
        if (own->codec)
            own->codec->store(object, label + 1, own->context);
        else if (size)
            copy_bytes(label + 1, (const uint8_t *)own->values + i * size, size);
        round->data.end += sizeof *label + align_up(size, 8);
    }
    return code;
}

static int by_id(const void *left, const void *right) {
    const struct label *a = *(const struct label *const *)left,
                       *b = *(const struct label *const *)right;
    return a->id != b->id ? (a->id > b->id) - (a->id < b->id)
                          : (a->rank > b->rank) - (a->rank < b->rank);
}

/* Leaves pointers to the labels, sorted, in `kept`. */
static int sort_labels(struct round *round, size_t *count) {
    const struct label *label;
    for (size_t at = 0; at < round->data.end;
         at += sizeof *label + align_up(label->size, 8), ++*count) {
        label = (const struct label *)(round->data.memory + at);
        if (!buffer_append(&round->kept, (const void *)&label, sizeof(const struct label *)))
            return fail_no_memory();
    }
    const struct label **labels = (const struct label **)round->kept.memory;
    if (*count)
        qsort((void *)labels, *count, sizeof(const struct label *), by_id);
    for (size_t i = 1; i < *count; i++)
        if (labels[i - 1]->id == labels[i]->id)
            return fail(SLOTCOMM_EDUPKEY,
                        "the id %" PRIu64 " was contributed twice, by rank %" PRIu64
                        " and rank %" PRIu64 "; give each value its own id",
                        labels[i]->id, labels[i - 1]->rank, labels[i]->rank);
    return 0;
}

static int build_table(const struct round *round, const struct contribution *own, size_t count,
                       slotcomm_values **out) {
    const struct label **labels = (const struct label **)round->kept.memory;
    size_t values_offset = align_up(sizeof **out + count * sizeof *own->ids, _Alignof(max_align_t));
    slotcomm_values *table = *out = malloc(values_offset + count * own->value_size);
    if (!table)
        return fail_no_memory();
    *table = (slotcomm_values){count, (uint64_t *)(table + 1), (uint8_t *)table + values_offset};
    int code = 0;
    for (size_t i = 0; i < count; i++) {
        table->ids[i] = labels[i]->id;
        if (!own->codec)
            copy_bytes((uint8_t *)table->values + i * own->value_size, labels[i] + 1,
                       own->value_size);
        else if (!(((void **)table->values)[i] =
                       own->codec->load(labels[i] + 1, labels[i]->size, own->context)))
            code = fail(SLOTCOMM_EINVAL,
                        "the codec could not load the object with id %" PRIu64
                        "; mend its load or store",
                        labels[i]->id);
    }
    return code;
}

static int fetch_all(slotcomm_group *group, enum call_kind kind, const struct contribution *own,
                     int code, slotcomm_values **out) {
    struct round *round;
    slotcomm_values *unwanted;
    size_t count = 0;
    if (!out && !code)
        code = fail(SLOTCOMM_EINVAL, "the place for the table is NULL; pass a valid pointer");
    out = out ?: &unwanted;
    *out = NULL;
    int refusal =
        collective_begin(group, &(struct call_shape){kind, .count = own->value_size}, &round);
    if (refusal)
        return refusal;
    if (!code && !round_is_running(round))
        code = pack(round, own);
    code = collective_agree(round, code, (struct bytes){0}) ?: sort_labels(round, &count);
    return round_release(round, code ?: build_table(round, own, count, out));
}

int slotcomm_fetch_all(slotcomm_group *group, const uint64_t *ids, const void *values, size_t count,
                       size_t value_size, slotcomm_values **out) {
    return fetch_all(group, CALL_FETCH_ALL,
                     &(struct contribution){ids, values, count, value_size, NULL, NULL}, 0, out);
}

int slotcomm_fetch_all_objects(slotcomm_group *group, const uint64_t *ids, void *const *objects,
                               size_t count, const slotcomm_codec *codec, void *context,
                               slotcomm_values **out) {
    return fetch_all(
        group, CALL_FETCH_ALL_OBJECTS,
        &(struct contribution){ids, (const void *)objects, count, sizeof(void *), codec, context},
        check_codec(codec), out);
}

void slotcomm_values_free(slotcomm_values *values) {
    free(values);
}
