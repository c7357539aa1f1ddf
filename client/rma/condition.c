/* Waiting for words of a slot to satisfy a comparison. */
#include "client/core/request.h"
#include "client/rma/atomic.h"
#include "client/rma/outlook.h"
#include <stdlib.h>

struct inquiry {
    struct outlook outlook;
    slotcomm_condition condition; /* with its defaults filled in */
    size_t width;
    slotcomm_finding finding;
    void *snapshot; /* of words that are afar, or are to be reset */
    uint64_t one_word;
};

/* Cuts a number to the word's size, and extends it again as its type says. */
static uint64_t extend(const struct inquiry *inquiry, uint64_t value) {
    unsigned spare = 64 - 8 * (unsigned)inquiry->width;
    return inquiry->condition.type < SLOTCOMM_UINT8 ? (uint64_t)((int64_t)(value << spare) >> spare)
                                                    : value << spare >> spare;
}

/* Acquire: whoever sees a signal sees the data that came with it. */
static uint64_t word_at(const struct inquiry *inquiry, const void *words, size_t i) {
    if (inquiry->width == sizeof(uint64_t))
        return __atomic_load_n((const uint64_t *)words + i, __ATOMIC_ACQUIRE);
    return extend(inquiry, inquiry->width == sizeof(uint32_t)
                               ? __atomic_load_n((const uint32_t *)words + i, __ATOMIC_ACQUIRE)
                               : __atomic_load_n((const uint16_t *)words + i, __ATOMIC_ACQUIRE));
}

static uint64_t awaited_at(const struct inquiry *inquiry, size_t i) {
    const slotcomm_condition *condition = &inquiry->condition;
    return condition->values ? word_at(inquiry, condition->values, i) : condition->value;
}

static bool satisfies(const struct inquiry *inquiry, size_t i, uint64_t word) {
    enum { LESS = 1, EQUAL = 2, GREATER = 4 };
    static const uint8_t ALLOWED[] = {[SLOTCOMM_EQ] = EQUAL,   [SLOTCOMM_NE] = LESS | GREATER,
                                      [SLOTCOMM_LT] = LESS,    [SLOTCOMM_LE] = LESS | EQUAL,
                                      [SLOTCOMM_GT] = GREATER, [SLOTCOMM_GE] = GREATER | EQUAL};
    uint64_t awaited = awaited_at(inquiry, i);
    bool less = inquiry->condition.type < SLOTCOMM_UINT8 ? (int64_t)word < (int64_t)awaited
                                                         : word < awaited;
    return ALLOWED[inquiry->condition.comparison] & (less              ? LESS
                                                     : word == awaited ? EQUAL
                                                                       : GREATER);
}

static struct op op_on_word(const struct inquiry *inquiry, enum op_kind kind,
                            enum element_atomic_kind operation, size_t i) {
    return atomic_op(kind, operation, inquiry->condition.offset + i * inquiry->width,
                     inquiry->width);
}

static int take_snapshot(struct inquiry *inquiry) {
    slotcomm_slot *slot = inquiry->outlook.slot;
    slotcomm_request request = {.session = slot->session};
    struct op op = op_on_word(inquiry, OP_FETCH, ELEMENT_ATOMIC_LOAD, 0);
    struct near near = {NULL, &(struct op_operands){0}, inquiry->snapshot, &request};
    int code = words_check(slot, &op, inquiry->condition.count) ?: words_route(slot, &op, &near);
    return slot->route ? request_finish(&request, code) : code;
}

/* Resets a word for as long as it satisfies the comparison, so that of several waiters one gets it.
 * Gives 1 if this one did. */
static int claim(const struct inquiry *inquiry, size_t i, uint64_t *word) {
    const slotcomm_condition *condition = &inquiry->condition;
    for (uint64_t old = 0; satisfies(inquiry, i, *word); *word = word_at(inquiry, &old, 0)) {
        uint64_t rest = condition->reset == SLOTCOMM_CLEAR ? 0 : *word - awaited_at(inquiry, i);
        int code = slotcomm_compare_swap(condition->slot, condition->offset + i * inquiry->width,
                                         condition->type, *word, rest, &old);
        if (code || word_at(inquiry, &old, 0) == *word)
            return code ?: 1;
    }
    return 0;
}

static int reset_all(const struct inquiry *inquiry) {
    const slotcomm_condition *condition = &inquiry->condition;
    slotcomm_request request = {.session = condition->slot->session};
    bool clears = condition->reset == SLOTCOMM_CLEAR;
    int code = 0;
    for (size_t i = 0; !code && i < condition->count; i++) {
        struct op op = op_on_word(inquiry, OP_ATOMIC,
                                  clears ? ELEMENT_ATOMIC_COMPARE_SWAP : ELEMENT_ATOMIC_ADD, i);
        struct op_operands operands = {clears ? 0 : -awaited_at(inquiry, i),
                                       word_at(inquiry, inquiry->snapshot, i)};
        if (!condition->skip || !condition->skip[i])
            code = words_route(condition->slot, &op,
                               &(struct near){.input = &operands, .request = &request});
    }
    return request_finish(&request, code);
}

static void note(struct inquiry *inquiry, size_t i, uint64_t word) {
    slotcomm_finding *finding = &inquiry->finding;
    if (!finding->count)
        *finding = (slotcomm_finding){.index = i, .value = word};
    if (inquiry->condition.indices)
        inquiry->condition.indices[finding->count] = i;
    finding->count++;
}

static int look(struct outlook *outlook) {
    struct inquiry *inquiry = (struct inquiry *)outlook;
    const slotcomm_condition *condition = &inquiry->condition;
    int code = inquiry->snapshot ? take_snapshot(inquiry) : 0;
    const void *words = inquiry->snapshot ?: condition->slot->data + condition->offset;
    bool needs_all = condition->quorum == SLOTCOMM_ALL && condition->count > 1, missed = false;
    inquiry->finding = (slotcomm_finding){.index = SIZE_MAX};
    for (size_t i = 0; !code && i < condition->count; i++) {
        if (condition->skip && condition->skip[i])
            continue;
        uint64_t word = word_at(inquiry, words, i);
        int found =
            condition->reset && !needs_all ? claim(inquiry, i, &word) : satisfies(inquiry, i, word);
        code = MIN(found, 0);
        missed |= !found;
        if (found > 0)
            note(inquiry, i, word);
        if (found ? condition->quorum == SLOTCOMM_ANY : needs_all)
            break;
    }
    if (code || (missed && (needs_all || !inquiry->finding.count))) {
        inquiry->finding = (slotcomm_finding){.index = SIZE_MAX};
        return code;
    }
    inquiry->finding.met = true;
    return (needs_all && condition->reset ? reset_all(inquiry) : 0) ?: 1;
}

static int check(const slotcomm_condition *condition) {
    if (condition->comparison < SLOTCOMM_EQ || condition->comparison > SLOTCOMM_GE ||
        (unsigned)condition->quorum > SLOTCOMM_SOME ||
        (unsigned)condition->reset > SLOTCOMM_SUBTRACT)
        return fail(SLOTCOMM_EINVAL, "the condition's comparison, quorum or reset is unknown; set "
                                     "at least its comparison, such as to SLOTCOMM_GE");
    bool in_place = condition->slot && !condition->slot->route && !condition->reset;
    int code = word_check_type(condition->type, in_place ? sizeof(uint16_t) : sizeof(uint32_t));
    if (code)
        return code;
    size_t width = element_size(condition->type);
    /* Only atomics check alignment, but they know no 16-bit words. */
    struct op op = atomic_op(width == sizeof(uint16_t) ? OP_GET : OP_FETCH,
                             condition->reset ? ELEMENT_ATOMIC_ADD : ELEMENT_ATOMIC_LOAD,
                             condition->offset, width);
    code = words_check(condition->slot, &op, condition->count);
    if (!code && condition->slot && (condition->offset + condition->slot->skew) & (width - 1))
        return fail_misaligned(condition->offset, width);
    return code;
}

static int begin(struct inquiry *inquiry, const slotcomm_condition *given) {
    slotcomm_condition *condition = &inquiry->condition;
    inquiry->snapshot = NULL;
    inquiry->finding = (slotcomm_finding){.index = SIZE_MAX};
    if (!given)
        return fail(SLOTCOMM_EINVAL, "the condition is NULL; pass a valid pointer");
    *condition = *given;
    condition->type = given->type ?: SLOTCOMM_UINT64;
    condition->count = given->count ?: 1;
    int code = check(condition);
    if (code)
        return code;
    inquiry->outlook = (struct outlook){.slot = condition->slot, .look = look};
    inquiry->width = element_size(condition->type);
    condition->value = extend(inquiry, condition->value);
    if (!condition->slot->route && !condition->reset)
        return 0;
    inquiry->snapshot =
        condition->count == 1 ? &inquiry->one_word : malloc(condition->count * inquiry->width);
    return inquiry->snapshot ? 0 : fail_no_memory();
}

static int finish(struct inquiry *inquiry, int outcome, slotcomm_finding *out) {
    if (inquiry->snapshot != &inquiry->one_word)
        free(inquiry->snapshot);
    if (out)
        *out = inquiry->finding;
    return MIN(outcome, 0);
}

int slotcomm_await(const slotcomm_condition *condition, slotcomm_finding *out) {
    struct inquiry inquiry;
    int outcome = begin(&inquiry, condition) ?: outlook_wait(&inquiry.outlook, "a signal");
    return finish(&inquiry, outcome, out);
}

int slotcomm_poll(const slotcomm_condition *condition, slotcomm_finding *out) {
    struct inquiry inquiry;
    if (!out)
        return fail_null("out");
    int outcome = begin(&inquiry, condition) ?: outlook_poll(&inquiry.outlook);
    return finish(&inquiry, outcome, out);
}

static void discard(void *inquiry) {
    (void)finish(inquiry, 0, NULL);
    free(inquiry);
}

int slotcomm_watch_condition(const slotcomm_condition *condition, void *tag) {
    if (condition && condition->reset)
        return fail(SLOTCOMM_EINVAL,
                    "a watched condition cannot reset; call slotcomm_poll after its event");
    struct inquiry *inquiry = malloc(sizeof *inquiry);
    int code = inquiry ? begin(inquiry, condition) : fail_no_memory();
    if (!code)
        return outlook_watch(&inquiry->outlook, discard, tag);
    free(inquiry);
    return code;
}
