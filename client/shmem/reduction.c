/* Reductions. Those that slotcomm has no kernel for gather the operands and fold them in PE order,
 * so that all PEs get the same bits from them too. */
#include "client/shmem/collective.h"
#include "client/shmem/element.h"
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { GATHERED_BYTES = 1 << 20 };

/* They continue slotcomm_type. */
enum { LONG_DOUBLE = 100, COMPLEX_FLOAT, COMPLEX_DOUBLE };

static long double combine(long double a, long double b, slotcomm_operator operation) {
    if (operation == SLOTCOMM_PRODUCT)
        return a * b;
    if (operation == SLOTCOMM_SUM || __builtin_isunordered(a, b))
        return a + b;
    return operation == SLOTCOMM_MIN ? MIN(a, b) : MAX(a, b);
}

static void fold(void *into, const void *from, size_t count, int type,
                 slotcomm_operator operation) {
    for (size_t i = 0; i < count; i++)
        if (type == COMPLEX_FLOAT)
            ((float _Complex *)into)[i] *= ((const float _Complex *)from)[i];
        else if (type == COMPLEX_DOUBLE)
            ((double _Complex *)into)[i] *= ((const double _Complex *)from)[i];
        else
            ((long double *)into)[i] =
                combine(((long double *)into)[i], ((const long double *)from)[i], operation);
}

static void gather_and_fold(const struct collective *collective, const uint8_t *source, int type,
                            slotcomm_operator operation) {
    size_t pes = slotcomm_size(collective->group), width = collective->width;
    size_t most = MIN(collective->count, howmany(GATHERED_BYTES / width, pes));
    uint8_t *operands = must_allocate(collective->call, pes, most * width);
    for (size_t done = 0; done < collective->count; done += most) {
        size_t count = MIN(most, collective->count - done), size = count * width;
        must(collective->call,
             slotcomm_allgather(collective->group, source + done * width, operands, size));
        for (size_t pe = 1; pe < pes; pe++)
            fold(operands, operands + pe * size, count, type, operation);
        memcpy((uint8_t *)collective->dest + done * width, operands, size);
    }
    free(operands);
}

static void reduce(const struct collective *collective, int type, slotcomm_operator operation) {
    size_t count = collective->count, size = bytes_of(collective->call, count, collective->width);
    if (size > PTRDIFF_MAX / 2)
        fatal(collective->call, "the count %td makes no sense; check it", (ptrdiff_t)count);
    bool in_place = collective->source == collective->dest;
    void *copy = in_place ? NULL : collective_set_aside(collective, size, size);
    const void *source = copy ?: collective->source;
    if (type >= COMPLEX_FLOAT && operation == SLOTCOMM_SUM) {
        type = type == COMPLEX_FLOAT ? SLOTCOMM_FLOAT : SLOTCOMM_DOUBLE;
        count *= 2;
    }
    if (type >= LONG_DOUBLE)
        gather_and_fold(collective, source, type, operation);
    else
        must(collective->call,
             slotcomm_allreduce(collective->group, in_place ? SLOTCOMM_IN_PLACE : source,
                                collective->dest, count, type, operation));
    free(copy);
}

// NOLINTBEGIN(bugprone-macro-parentheses): types cannot stand in parentheses
// clang-format off
#define TYPE_OF(T) \
    _Generic((T)0, float: SLOTCOMM_FLOAT, double: SLOTCOMM_DOUBLE, long double: LONG_DOUBLE, \
             float _Complex: COMPLEX_FLOAT, double _Complex: COMPLEX_DOUBLE, \
             default: INTEGER_TYPE(__typeof__(__real__(T)0)))
// clang-format on

#define OPERATOR_and SLOTCOMM_AND
#define OPERATOR_or SLOTCOMM_OR
#define OPERATOR_xor SLOTCOMM_XOR
#define OPERATOR_max SLOTCOMM_MAX
#define OPERATOR_min SLOTCOMM_MIN
#define OPERATOR_sum SLOTCOMM_SUM
#define OPERATOR_prod SLOTCOMM_PRODUCT

#define REDUCE(name, T, op)                                                                        \
    IN_TEAM(name##op##_reduce, T, sizeof(T), nreduce, (size_t nreduce),                            \
            reduce(&collective, TYPE_OF(T), OPERATOR##op))
#define TO_ALL(name, T, op)                                                                        \
    IN_SET(name##op##_to_all, T, sizeof(T), nreduce, (int nreduce),                                \
           (UNUSED T * pWrk, UNUSED long *pSync), reduce(&collective, TYPE_OF(T), OPERATOR##op))
// NOLINTEND(bugprone-macro-parentheses)

SLOTCOMM_SHMEM_REDUCTIONS(REDUCE, TEAM_MASK)
SLOTCOMM_SHMEM_REDUCTIONS(TO_ALL, SET_MASK)
