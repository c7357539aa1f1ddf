#include "tests/chaos/batch.h"

#include "tests/harness/slots.h"

#include <string.h>

enum { WORD = sizeof(uint64_t), POISON = 0xee };

/* The caller's side of an operation has the same offsets as the stripe, in one of these. */
static slotcomm_slot *owned, *wrapped;
static _Alignas(WORD) uint8_t heap[LARGEST_STRIPE];
/* Reads that failed. Their buffers hold poison, which must stay. */
static struct deed abandoned[MOST_DEEDS];

/* Where one deed may work. `room` is aligned, and leaves a word of its part free on each side. */
struct plot {
    struct stripe *stripe;
    slotcomm_slot *far;
    struct deed *deed;
    struct range room;
};

static struct range choose_range(const struct plot *plot, size_t unit) {
    size_t units = plot->room.size / unit, count = size_up_to(&client.random, units);
    return plot->deed->range =
               (struct range){plot->room.offset + unit * roll(units - count + 1), unit * count};
}

static size_t far_offset(const struct plot *plot) {
    return plot->stripe->offset + plot->deed->range.offset;
}

static uint64_t *model_words(const struct plot *plot, size_t offset) {
    return (uint64_t *)(void *)(plot->stripe->new + offset);
}

static slotcomm_slot *choose_near(void) {
    return one_in(2) ? owned : wrapped;
}

static uint8_t *near_bytes(const slotcomm_slot *near, struct range range) {
    return (uint8_t *)bytes_of(near) + range.offset;
}

static void *new_source(const slotcomm_slot *near, struct range range) {
    pattern_fill(near_bytes(near, range), range.size, roll(UINT64_MAX));
    return near_bytes(near, range);
}

static slotcomm_signal add_signal(const struct plot *plot) {
    size_t offset = plot->deed->signal = plot->room.offset + plot->room.size;
    uint64_t value = 1 + roll(UINT32_MAX);
    *model_words(plot, offset) += value;
    return (slotcomm_signal){plot->far, plot->stripe->offset + offset, value, .add = true};
}

static int write_bytes(const struct plot *plot) {
    struct range range = choose_range(plot, 1);
    slotcomm_slot *far = plot->far, *near = choose_near();
    void *source = new_source(near, range);
    memcpy(plot->stripe->new + range.offset, source, range.size);
    slotcomm_piece piece = {far_offset(plot), range.offset, range.size};
    slotcomm_signal signal = one_in(2) ? add_signal(plot) : (slotcomm_signal){0};
    slotcomm_request **request = &plot->deed->request;
    if (one_in(3))
        return signal.slot ? TRY(slotcomm_submit_signal(far, near, &piece, 1, &signal, request))
                           : TRY(slotcomm_submit(far, near, &piece, 1, request));
    if (one_in(2))
        return signal.slot
                   ? TRY(slotcomm_memcpy_signal(far, piece.dst_offset, near, range.offset,
                                                range.size, &signal))
                   : TRY(slotcomm_memcpy(far, piece.dst_offset, near, range.offset, range.size));
    int code = signal.slot
                   ? TRY(slotcomm_put_signal(far, piece.dst_offset, source, range.size, &signal))
                   : TRY(slotcomm_put(far, piece.dst_offset, source, range.size));
    memset(source, POISON, range.size); /* a put's source may be reused at once */
    return code;
}

static int read_bytes(const struct plot *plot) {
    struct range range = choose_range(plot, WORD);
    slotcomm_slot *near = choose_near();
    uint8_t *landing = plot->deed->landing = near_bytes(near, range);
    memset(landing - WORD, POISON, WORD + range.size + WORD);
    if (one_in(4))
        return TRY(slotcomm_get_strided(landing, 1, plot->far, far_offset(plot), 1, WORD,
                                        range.size / WORD));
    return one_in(2)
               ? TRY(slotcomm_get(landing, plot->far, far_offset(plot), range.size))
               : TRY(slotcomm_memcpy(near, range.offset, plot->far, far_offset(plot), range.size));
}

static int fill(const struct plot *plot) {
    struct range range = choose_range(plot, 1);
    uint8_t value = (uint8_t)roll(UINT8_MAX);
    memset(plot->stripe->new + range.offset, value, range.size);
    return TRY(slotcomm_fill(plot->far, far_offset(plot), &value, 1, range.size));
}

static int accumulate(const struct plot *plot) {
    struct range range = choose_range(plot, WORD);
    const uint64_t *source = new_source(wrapped, range);
    for (size_t i = 0; i < range.size / WORD; i++)
        model_words(plot, range.offset)[i] += source[i];
    return TRY(slotcomm_accumulate(plot->far, far_offset(plot), source, range.size / WORD,
                                   SLOTCOMM_UINT64, SLOTCOMM_SUM));
}

/* Puts or adds to every other word of a range, from its end backwards. */
static int scatter(const struct plot *plot) {
    static uint32_t indices[LARGEST_STRIPE / WORD];
    struct range range = choose_range(plot, 2 * WORD);
    const uint64_t *source = new_source(wrapped, range);
    uint64_t *model = model_words(plot, range.offset);
    size_t count = range.size / WORD / 2;
    bool adds = one_in(2);
    for (size_t i = 0; i < count; i++) {
        indices[i] = 2 * (count - 1 - i);
        model[indices[i]] = source[i] + (adds ? model[indices[i]] : 0);
    }
    slotcomm_pattern **pattern = &plot->deed->pattern;
    int code =
        TRY(slotcomm_pattern_list(client.session, WORD, indices, sizeof *indices, count, pattern));
    if (code)
        return code;
    return adds
               ? TRY(slotcomm_accumulate_indexed(plot->far, far_offset(plot), *pattern, source,
                                                 count * WORD, NULL, SLOTCOMM_UINT64, SLOTCOMM_SUM))
               : TRY(slotcomm_put_indexed(plot->far, far_offset(plot), *pattern, source,
                                          count * WORD, NULL));
}

static int add_atomically(const struct plot *plot) {
    struct range range = plot->deed->range = (struct range){plot->room.offset, WORD};
    uint64_t *word = model_words(plot, range.offset), before = *word, old = ~before;
    uint64_t operand = roll(UINT64_MAX);
    size_t offset = far_offset(plot);
    *word += operand;
    if (one_in(2))
        return TRY(slotcomm_atomic_start(plot->far, offset, SLOTCOMM_UINT64, SLOTCOMM_ATOMIC_ADD,
                                         operand, NULL));
    int code =
        one_in(2)
            ? TRY(slotcomm_compare_swap(plot->far, offset, SLOTCOMM_UINT64, before, *word, &old))
            : TRY(slotcomm_atomic(plot->far, offset, SLOTCOMM_UINT64, SLOTCOMM_ATOMIC_ADD, operand,
                                  &old));
    if (!code) {
        CHECK_EQUAL(old, before);
        stripe_confirm(plot->stripe, range);
    }
    return code;
}

static int start_deeds(struct stripe *stripe, slotcomm_slot *far) {
    static int (*const KINDS[])(const struct plot *) = {
        write_bytes, write_bytes, write_bytes, read_bytes,     read_bytes,
        fill,        accumulate,  scatter,     add_atomically, add_atomically};
    size_t count = (size_t)1 << roll(3), part = stripe->size / count;
    int code = 0;
    for (size_t i = 0; i < count && !code; i++) {
        struct plot plot = {stripe, far, &stripe->deeds[i], {i * part + WORD, part - 2 * WORD}};
        code = KINDS[roll(COUNT_OF(KINDS))](&plot);
    }
    return code;
}

static int finish_deeds(struct stripe *stripe, slotcomm_slot *far) {
    int code = 0;
    for (struct deed *deed = stripe->deeds; deed < stripe->deeds + MOST_DEEDS; deed++) {
        if (!deed->request)
            continue;
        int outcome = TRY(slotcomm_wait(&deed->request));
        if (!outcome)
            stripe_confirm(stripe, deed->range);
        code = code ?: outcome;
    }
    int outcome = one_in(2) ? TRY(slotcomm_flush(client.session)) : TRY(slotcomm_flush_slot(far));
    for (struct deed *deed = stripe->deeds; deed < stripe->deeds + MOST_DEEDS; deed++)
        slotcomm_pattern_free(deed->pattern);
    return code ?: outcome;
}

static bool is_poison(const uint8_t *bytes, size_t size) {
    return bytes[0] == POISON && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static void judge_read(const struct stripe *stripe, size_t index, int code) {
    const struct deed *deed = &stripe->deeds[index];
    size_t size = deed->range.size;
    CHECK(is_poison(deed->landing - WORD, WORD) && is_poison(deed->landing + size, WORD));
    if (code) {
        memset(deed->landing, POISON, size);
        abandoned[index] = *deed;
    } else {
        CHECK_BYTES(deed->landing, stripe->old + deed->range.offset, size);
    }
}

static void check_abandoned(void) {
    for (const struct deed *deed = abandoned; deed < abandoned + MOST_DEEDS; deed++)
        CHECK(!deed->landing || is_poison(deed->landing, deed->range.size));
    memset(abandoned, 0, sizeof abandoned);
}

static int prepare(struct stripe *stripe, slotcomm_slot *far) {
    slotcomm_slot_options lazy = SLOTCOMM_SLOT_OPTIONS(.lazy = true);
    check_abandoned();
    int code = owned ? 0 : TRY(slotcomm_alloc(client.session, sizeof heap, &lazy, &owned));
    if (!code && !wrapped)
        code = TRY(slotcomm_wrap(client.session, heap, sizeof heap, &wrapped));
    if (code || !stripe->in_doubt)
        return code;
    code = TRY(slotcomm_get(heap, far, stripe->offset, stripe->size));
    code = TRY(slotcomm_flush_slot(far)) ?: code;
    if (!code)
        stripe_settle(stripe, heap);
    return code;
}

int batch_run(struct stripe *stripe, slotcomm_slot *far) {
    int code = prepare(stripe, far);
    if (code)
        return code;
    memset(stripe->deeds, 0, sizeof stripe->deeds);
    code = start_deeds(stripe, far);
    code = finish_deeds(stripe, far) ?: code;
    for (size_t i = 0; i < MOST_DEEDS; i++)
        if (stripe->deeds[i].landing)
            judge_read(stripe, i, code);
    stripe->in_doubt = code;
    if (!code) {
        stripe_confirm(stripe, (struct range){0, stripe->size});
        stripe_check(stripe);
    }
    return code;
}

void batches_end(void) {
    check_abandoned();
    TRY(slotcomm_release(owned));
    TRY(slotcomm_release(wrapped));
    owned = wrapped = NULL;
}
