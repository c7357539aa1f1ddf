/* Waits and tests on this PE's own words. */
#include "client/shmem/context.h"
#include "client/shmem/element.h"
#include "client/shmem/job.h"
#include <sched.h>

_Static_assert(SHMEM_CMP_EQ == SLOTCOMM_EQ && SHMEM_CMP_NE == SLOTCOMM_NE &&
                   SHMEM_CMP_LT == SLOTCOMM_LT && SHMEM_CMP_LE == SLOTCOMM_LE &&
                   SHMEM_CMP_GT == SLOTCOMM_GT && SHMEM_CMP_GE == SLOTCOMM_GE,
               "one numbering");

/* A loop of tests must leave its core to the PE or daemon that it waits for. */
enum { MISSES_PER_YIELD = 512 };

static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    unsigned misses;
    uint64_t dice;
} thread;

ALWAYS_INLINE void aim(const char *call, slotcomm_condition *condition, const void *words,
                       size_t width) {
    if (unlikely(condition->comparison < SLOTCOMM_EQ || condition->comparison > SLOTCOMM_GE))
        fatal(call, "%d is no comparison; pass a SHMEM_CMP_ constant", (int)condition->comparison);
    struct target own = find((struct access){call, &default_context, job.pe}, words,
                             bytes_of(call, condition->count, width));
    condition->slot = own.slot;
    condition->offset = own.offset;
}

/* Gives whether the condition is met. A wait needs no `out`. */
ALWAYS_INLINE bool look(const char *call, const slotcomm_condition *condition, bool blocks,
                        slotcomm_finding *out) {
    must(call, (blocks ? slotcomm_await : slotcomm_poll)(condition, out));
    if (!blocks && !out->met && ++thread.misses % MISSES_PER_YIELD == 0)
        sched_yield();
    return blocks || out->met;
}

ALWAYS_INLINE bool inquire_one(const char *call, const void *word, size_t width, slotcomm_type type,
                               int comparison, uint64_t value, bool blocks, slotcomm_finding *out) {
    slotcomm_condition condition = {
        .comparison = comparison, .value = value, .type = type, .count = 1};
    aim(call, &condition, word, width);
    return look(call, &condition, blocks, out);
}

/* A series of calls must find every word that satisfies the comparison, so each first looks from a
 * random place on. */
static size_t look_at_tail(const char *call, slotcomm_condition tail, size_t width) {
    thread.dice = thread.dice * 6364136223846793005U + 1442695040888963407U;
    size_t first = (thread.dice >> 24) % tail.count;
    tail.offset += first * width;
    tail.count -= first;
    tail.skip = tail.skip ? tail.skip + first : NULL;
    tail.values = tail.values ? (const uint8_t *)tail.values + first * width : NULL;
    slotcomm_finding finding;
    look(call, &tail, false, &finding);
    return finding.count ? first + finding.index : SIZE_MAX;
}

/* Gives what the routine returns: whether all were found, the index of one, or how many. */
static size_t inquire(const char *call, const void *words, size_t width,
                      slotcomm_condition *condition, bool blocks) {
    slotcomm_quorum quorum = condition->quorum;
    slotcomm_finding finding = {.met = true, .index = SIZE_MAX};
    if (condition->count) {
        aim(call, condition, words, width);
        size_t index = quorum == SLOTCOMM_ANY ? look_at_tail(call, *condition, width) : SIZE_MAX;
        if (index != SIZE_MAX)
            return index;
        look(call, condition, blocks, &finding);
    }
    return quorum == SLOTCOMM_ALL   ? finding.met
           : quorum == SLOTCOMM_ANY ? finding.index
                                    : finding.count;
}

// NOLINTBEGIN(bugprone-macro-parentheses): types cannot stand in parentheses
#define ONE(T, word, comparison, value, blocks, out)                                               \
    inquire_one(CALL, word, sizeof(T), INTEGER_TYPE(T), comparison, value, blocks, out)
#define MANY(T, blocks, ...)                                                                       \
    inquire(CALL, ivars, sizeof(T),                                                                \
            &(slotcomm_condition){.comparison = cmp,                                               \
                                  .type = INTEGER_TYPE(T),                                         \
                                  .count = nelems,                                                 \
                                  .skip = status,                                                  \
                                  __VA_ARGS__},                                                    \
            blocks)

/* `give` is what precedes the outcome of the forms that a wait returns nothing from. */
#define QUORUMS(result, give, name, form, T, blocks, parameter, operand)                           \
    ROUTINE(result, name##_all##form, T *ivars, size_t nelems, const int *status, int cmp,         \
            parameter) {                                                                           \
        give MANY(T, blocks, operand);                                                             \
    }                                                                                              \
    ROUTINE(size_t, name##_any##form, T *ivars, size_t nelems, const int *status, int cmp,         \
            parameter) {                                                                           \
        return MANY(T, blocks, operand, .quorum = SLOTCOMM_ANY);                                   \
    }                                                                                              \
    ROUTINE(size_t, name##_some##form, T *ivars, size_t nelems, size_t *indices,                   \
            const int *status, int cmp, parameter) {                                               \
        return MANY(T, blocks, operand, .quorum = SLOTCOMM_SOME, .indices = indices);              \
    }
#define SINGLE(result, give, name, T, blocks)                                                      \
    ROUTINE(result, name, T *ivar, int cmp, T cmp_value) {                                         \
        slotcomm_finding finding;                                                                  \
        give ONE(T, ivar, cmp, cmp_value, blocks, blocks ? NULL : &finding);                       \
    }
#define CONDITIONS(result, give, name, T, blocks)                                                  \
    SINGLE(result, give, name, T, blocks)                                                          \
    QUORUMS(result, give, name, , T, blocks, T cmp_value, .value = cmp_value)                      \
    QUORUMS(result, give, name, _vector, T, blocks, T *cmp_values, .values = cmp_values)
#define CHANGE(name, T)                                                                            \
    ROUTINE(void, name, T *ivar, T cmp_value) {                                                    \
        ONE(T, ivar, SHMEM_CMP_NE, cmp_value, true, NULL);                                         \
    }
#define TYPED(name, T, unused)                                                                     \
    CONDITIONS(void, (void), shmem##name##_wait_until, T, true)                                    \
    CONDITIONS(int, return, shmem##name##_test, T, false)                                          \
    CHANGE(shmem##name##_wait, T)
// NOLINTEND(bugprone-macro-parentheses)

SLOTCOMM_SHMEM_TYPES(SYNC, TYPED, 0)
SINGLE(void, (void), shmem_wait_until, long, true)
CHANGE(shmem_wait, long)

ROUTINE(uint64_t, shmem_signal_wait_until, uint64_t *sig_addr, int cmp, uint64_t cmp_value) {
    slotcomm_finding finding;
    ONE(uint64_t, sig_addr, cmp, cmp_value, true, &finding);
    return finding.value;
}

ROUTINE(uint64_t, shmem_signal_fetch, const uint64_t *sig_addr) {
    uint64_t value;
    struct target own =
        find((struct access){CALL, &default_context, job.pe}, sig_addr, sizeof value);
    must(CALL,
         slotcomm_atomic(own.slot, own.offset, SLOTCOMM_UINT64, SLOTCOMM_ATOMIC_LOAD, 0, &value));
    return value;
}
