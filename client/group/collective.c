#include "client/group/collective.h"

#include "proto/element.h"
#include <stdio.h>

/* A signature's fields, from the lowest bit. The top bit stays clear. */
enum { COUNT_BITS = 34, ROOT_SHIFT = 34, OPERATION_SHIFT = 50, TYPE_SHIFT = 54, KIND_SHIFT = 58 };
#define EXACT_COUNTS (UINT64_C(1) << (COUNT_BITS - 1))
#define LARGEST_SCRATCH_KEPT (256 * MIB)

static uint64_t signature_of(const struct call_shape *shape) {
    uint64_t count = shape->count < EXACT_COUNTS
                         ? shape->count
                         : EXACT_COUNTS | scramble(shape->count) % EXACT_COUNTS;
    return (uint64_t)shape->kind << KIND_SHIFT | (uint64_t)(shape->type & 15) << TYPE_SHIFT |
           (uint64_t)(shape->operation & 15) << OPERATION_SHIFT |
           (uint64_t)(uint16_t)shape->root << ROOT_SHIFT | count;
}

struct call_shape collective_shape(uint64_t signature) {
    return (struct call_shape){(enum call_kind)(signature >> KIND_SHIFT),
                               signature >> TYPE_SHIFT & 15, signature >> OPERATION_SHIFT & 15,
                               (uint16_t)(signature >> ROOT_SHIFT), signature % (2 * EXACT_COUNTS)};
}

const char *collective_name(unsigned kind) {
#define NAME_CALL(name, text) text,
    static const char *const NAMES[] = {COLLECTIVE_CALLS(NAME_CALL) "another call"};
    return NAMES[MIN(kind, CALL_KIND_COUNT)];
}

struct difference {
    const char *field;
    char value[32];
};

static struct difference first_difference(struct call_shape shape, struct call_shape other) {
    struct difference difference;
    const char *text = NULL;
    if (shape.kind != other.kind) {
        difference.field = "kind of collective";
        text = collective_name(shape.kind);
    } else if (shape.type != other.type) {
        difference.field = "type";
        text = element_type_name(shape.type);
    } else if (shape.operation != other.operation) {
        difference.field = "operator";
        text = element_operator_name(shape.operation);
    } else {
        difference.field = shape.root != other.root ? "root" : "count";
        text = shape.root == other.root && shape.count >= EXACT_COUNTS ? "2^33 or more" : NULL;
    }
    if (text)
        (void)snprintf(difference.value, sizeof difference.value, "%s", text);
    else
        (void)snprintf(difference.value, sizeof difference.value, "%zu",
                       shape.root != other.root ? (size_t)shape.root : shape.count);
    return difference;
}

int collective_disagree(const struct round *round, int rank, uint64_t signature) {
    struct call_shape mine = collective_shape(round->signature),
                      theirs = collective_shape(signature);
    return fail(SLOTCOMM_EMISMATCH,
                "the ranks disagree on the %s: rank %d has %s and rank %d has %s; all must make "
                "the same call",
                first_difference(mine, theirs).field, rank, first_difference(theirs, mine).value,
                round->group->rank, first_difference(mine, theirs).value);
}

int collective_begin(slotcomm_group *group, const struct call_shape *shape, struct round **out) {
    static const struct ritual APPENDING = {.disagree = collective_disagree};
    return round_acquire(group, &APPENDING, CONTEXT_COLLECTIVE, 0, signature_of(shape), out);
}

static int run(struct round *round, int code, struct bytes part, uint64_t deadline) {
    if (likely(!round_is_running(round))) {
        if (!code && part.size && !buffer_append(&round->data, part.data, part.size))
            code = fail_no_memory();
        if (unlikely(code))
            round_fail(round, code);
    }
    return round_run(round, deadline);
}

int collective_agree(struct round *round, int code, struct bytes part) {
    return run(round, code, part, WAIT_LIMITED);
}

int collective_again(struct round *round, int code, struct bytes part) {
    round_clear(round);
    return run(round, code, part, WAIT_FOREVER);
}

int collective_end(struct round *round, int code) {
    slotcomm_group *group = round->group;
    if (!code) {
        pthread_mutex_lock(&group->lock);
        rounds_count_progress(group);
        pthread_mutex_unlock(&group->lock);
    }
    if (!code && group->scratch && group->scratch->size > LARGEST_SCRATCH_KEPT) {
        code = slotcomm_release(group->scratch);
        group->scratch = NULL;
    }
    return round_release(round, code);
}

int lendable_reserve(slotcomm_session *session, slotcomm_slot **slot, size_t size) {
    if (*slot && (*slot)->size >= size)
        return 0;
    (void)slotcomm_release(*slot);
    *slot = NULL;
    int code = slot_alloc_internal(session, MAX(size + MIN(size / 2, 64 * MIB), 64 * KIB), slot);
    if (!code)
        slot_list_by_address(*slot);
    return code;
}

int collective_scratch(slotcomm_group *group, size_t size, uint8_t **out) {
    int code = lendable_reserve(group->session, &group->scratch, size);
    *out = code ? NULL : group->scratch->data;
    return code;
}

int check_buffer(const char *name, const void *data, size_t count, size_t size) {
    size_t bytes;
    if (unlikely(__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 4))
        return fail(SLOTCOMM_ERANGE, "%zu times %zu bytes overflow; check the count", count, size);
    if (unlikely(bytes && (!data || data == SLOTCOMM_IN_PLACE)))
        return fail(SLOTCOMM_EINVAL, "`%s` cannot be %s here; pass a buffer", name,
                    data ? "SLOTCOMM_IN_PLACE" : "NULL");
    return 0;
}

int check_codec(const slotcomm_codec *codec) {
    if (codec && codec->size && codec->store && codec->load)
        return 0;
    return fail(SLOTCOMM_EINVAL,
                "the codec or one of its functions is NULL; set size, store and load");
}

uint64_t scramble_bytes(const void *data, size_t size) {
    uint64_t digest = size;
    for (size_t i = 0; i < size; i++)
        digest = scramble(digest + ((const uint8_t *)data)[i]);
    return digest;
}

int slotcomm_barrier(slotcomm_group *group) {
    struct round *round;
    return collective_begin(group, &(struct call_shape){.kind = CALL_BARRIER}, &round)
               ?: round_release(round, round_run(round, WAIT_LIMITED));
}
