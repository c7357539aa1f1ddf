/* OpenSHMEM's C11 generic forms. Include <shmem.h>, not this. */
#ifndef SLOTCOMM_SHMEM_GENERIC_H
#define SLOTCOMM_SHMEM_GENERIC_H

#include <slotcomm/shmem/types.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): types cannot stand in parentheses */
/* clang-format off */
#define SLOTCOMM_SHMEM_CASE(name, type, routine) , type: shmem##name##routine
#define SLOTCOMM_SHMEM_CTX_CASE(name, type, routine) , type: shmem_ctx##name##routine
/* clang-format on */

#define SLOTCOMM_SHMEM_CASES_RMA(X, routine) SLOTCOMM_SHMEM_SELECTED(RMA, X, routine)
#define SLOTCOMM_SHMEM_CASES_AMO(X, routine) SLOTCOMM_SHMEM_SELECTED(AMO, X, routine)
#define SLOTCOMM_SHMEM_CASES_EXTENDED(X, routine)                                                  \
    SLOTCOMM_SHMEM_SELECTED(AMO, X, routine) SLOTCOMM_SHMEM_SELECTED(REAL, X, routine)
#define SLOTCOMM_SHMEM_CASES_BITWISE(X, routine) SLOTCOMM_SHMEM_SELECTED(BITWISE, X, routine)
#define SLOTCOMM_SHMEM_CASES_SYNC(X, routine) SLOTCOMM_SHMEM_SELECTED(SYNC, X, routine)
#define SLOTCOMM_SHMEM_CASES_MASK(X, routine) SLOTCOMM_SHMEM_SELECTED(TEAM_MASK, X, routine)
#define SLOTCOMM_SHMEM_CASES_ARITHMETIC(X, routine)                                                \
    SLOTCOMM_SHMEM_SELECTED(RMA, X, routine) SLOTCOMM_SHMEM_SELECTED(COMPLEX, X, routine)

/* Each selects by what its first pointer points to, whatever the qualifiers. */
#define SLOTCOMM_SHMEM_PLAIN(cases, routine, pointer, ...)                                         \
    _Generic (*(pointer)cases(SLOTCOMM_SHMEM_CASE, routine))(pointer, __VA_ARGS__)
#define SLOTCOMM_SHMEM_IN_CTX(cases, routine, ctx, pointer, ...)                                   \
    _Generic (*(pointer)cases(SLOTCOMM_SHMEM_CTX_CASE, routine))(ctx, pointer, __VA_ARGS__)
#define SLOTCOMM_SHMEM_IN_TEAM(family, routine, team, pointer, ...)                                \
    _Generic (*(pointer)SLOTCOMM_SHMEM_CASES_##family(SLOTCOMM_SHMEM_CASE, routine))(              \
        team, pointer, __VA_ARGS__)
#define SLOTCOMM_SHMEM_ON_WORDS(routine, ...)                                                      \
    SLOTCOMM_SHMEM_PLAIN(SLOTCOMM_SHMEM_CASES_SYNC, routine, __VA_ARGS__)

/* A call with more than `count` arguments starts with a context. */
#define SLOTCOMM_SHMEM_EITHER(count, family, routine, ...)                                         \
    SLOTCOMM_SHMEM_AFTER_##count(__VA_ARGS__, SLOTCOMM_SHMEM_IN_CTX, SLOTCOMM_SHMEM_PLAIN,         \
                                 0)(SLOTCOMM_SHMEM_CASES_##family, routine, __VA_ARGS__)
#define SLOTCOMM_SHMEM_AFTER_2(ctx, a, b, form, ...) form
#define SLOTCOMM_SHMEM_AFTER_3(ctx, a, b, c, form, ...) form
#define SLOTCOMM_SHMEM_AFTER_4(ctx, a, b, c, d, form, ...) form
#define SLOTCOMM_SHMEM_AFTER_5(ctx, a, b, c, d, e, form, ...) form
#define SLOTCOMM_SHMEM_AFTER_6(ctx, a, b, c, d, e, f, form, ...) form
#define SLOTCOMM_SHMEM_AFTER_7(ctx, a, b, c, d, e, f, g, form, ...) form
/* NOLINTEND(bugprone-macro-parentheses) */

#define shmem_p(...) SLOTCOMM_SHMEM_EITHER(3, RMA, _p, __VA_ARGS__)
#define shmem_g(...) SLOTCOMM_SHMEM_EITHER(2, RMA, _g, __VA_ARGS__)
#define shmem_put(...) SLOTCOMM_SHMEM_EITHER(4, RMA, _put, __VA_ARGS__)
#define shmem_get(...) SLOTCOMM_SHMEM_EITHER(4, RMA, _get, __VA_ARGS__)
#define shmem_put_nbi(...) SLOTCOMM_SHMEM_EITHER(4, RMA, _put_nbi, __VA_ARGS__)
#define shmem_get_nbi(...) SLOTCOMM_SHMEM_EITHER(4, RMA, _get_nbi, __VA_ARGS__)
#define shmem_iput(...) SLOTCOMM_SHMEM_EITHER(6, RMA, _iput, __VA_ARGS__)
#define shmem_iget(...) SLOTCOMM_SHMEM_EITHER(6, RMA, _iget, __VA_ARGS__)
#define shmem_put_signal(...) SLOTCOMM_SHMEM_EITHER(7, RMA, _put_signal, __VA_ARGS__)
#define shmem_put_signal_nbi(...) SLOTCOMM_SHMEM_EITHER(7, RMA, _put_signal_nbi, __VA_ARGS__)

#define shmem_atomic_fetch(...) SLOTCOMM_SHMEM_EITHER(2, EXTENDED, _atomic_fetch, __VA_ARGS__)
#define shmem_atomic_fetch_nbi(...)                                                                \
    SLOTCOMM_SHMEM_EITHER(3, EXTENDED, _atomic_fetch_nbi, __VA_ARGS__)
#define shmem_atomic_set(...) SLOTCOMM_SHMEM_EITHER(3, EXTENDED, _atomic_set, __VA_ARGS__)
#define shmem_atomic_swap(...) SLOTCOMM_SHMEM_EITHER(3, EXTENDED, _atomic_swap, __VA_ARGS__)
#define shmem_atomic_swap_nbi(...) SLOTCOMM_SHMEM_EITHER(4, EXTENDED, _atomic_swap_nbi, __VA_ARGS__)
#define shmem_atomic_compare_swap(...)                                                             \
    SLOTCOMM_SHMEM_EITHER(4, AMO, _atomic_compare_swap, __VA_ARGS__)
#define shmem_atomic_compare_swap_nbi(...)                                                         \
    SLOTCOMM_SHMEM_EITHER(5, AMO, _atomic_compare_swap_nbi, __VA_ARGS__)
#define shmem_atomic_inc(...) SLOTCOMM_SHMEM_EITHER(2, AMO, _atomic_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc(...) SLOTCOMM_SHMEM_EITHER(2, AMO, _atomic_fetch_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc_nbi(...)                                                            \
    SLOTCOMM_SHMEM_EITHER(3, AMO, _atomic_fetch_inc_nbi, __VA_ARGS__)
#define shmem_atomic_add(...) SLOTCOMM_SHMEM_EITHER(3, AMO, _atomic_add, __VA_ARGS__)
#define shmem_atomic_fetch_add(...) SLOTCOMM_SHMEM_EITHER(3, AMO, _atomic_fetch_add, __VA_ARGS__)
#define shmem_atomic_fetch_add_nbi(...)                                                            \
    SLOTCOMM_SHMEM_EITHER(4, AMO, _atomic_fetch_add_nbi, __VA_ARGS__)
#define shmem_atomic_and(...) SLOTCOMM_SHMEM_EITHER(3, BITWISE, _atomic_and, __VA_ARGS__)
#define shmem_atomic_fetch_and(...)                                                                \
    SLOTCOMM_SHMEM_EITHER(3, BITWISE, _atomic_fetch_and, __VA_ARGS__)
#define shmem_atomic_fetch_and_nbi(...)                                                            \
    SLOTCOMM_SHMEM_EITHER(4, BITWISE, _atomic_fetch_and_nbi, __VA_ARGS__)
#define shmem_atomic_or(...) SLOTCOMM_SHMEM_EITHER(3, BITWISE, _atomic_or, __VA_ARGS__)
#define shmem_atomic_fetch_or(...) SLOTCOMM_SHMEM_EITHER(3, BITWISE, _atomic_fetch_or, __VA_ARGS__)
#define shmem_atomic_fetch_or_nbi(...)                                                             \
    SLOTCOMM_SHMEM_EITHER(4, BITWISE, _atomic_fetch_or_nbi, __VA_ARGS__)
#define shmem_atomic_xor(...) SLOTCOMM_SHMEM_EITHER(3, BITWISE, _atomic_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor(...)                                                                \
    SLOTCOMM_SHMEM_EITHER(3, BITWISE, _atomic_fetch_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor_nbi(...)                                                            \
    SLOTCOMM_SHMEM_EITHER(4, BITWISE, _atomic_fetch_xor_nbi, __VA_ARGS__)

#define shmem_wait_until(...) SLOTCOMM_SHMEM_ON_WORDS(_wait_until, __VA_ARGS__)
#define shmem_wait_until_all(...) SLOTCOMM_SHMEM_ON_WORDS(_wait_until_all, __VA_ARGS__)
#define shmem_wait_until_any(...) SLOTCOMM_SHMEM_ON_WORDS(_wait_until_any, __VA_ARGS__)
#define shmem_wait_until_some(...) SLOTCOMM_SHMEM_ON_WORDS(_wait_until_some, __VA_ARGS__)
#define shmem_wait_until_all_vector(...)                                                           \
    SLOTCOMM_SHMEM_ON_WORDS(_wait_until_all_vector, __VA_ARGS__)
#define shmem_wait_until_any_vector(...)                                                           \
    SLOTCOMM_SHMEM_ON_WORDS(_wait_until_any_vector, __VA_ARGS__)
#define shmem_wait_until_some_vector(...)                                                          \
    SLOTCOMM_SHMEM_ON_WORDS(_wait_until_some_vector, __VA_ARGS__)
#define shmem_test(...) SLOTCOMM_SHMEM_ON_WORDS(_test, __VA_ARGS__)
#define shmem_test_all(...) SLOTCOMM_SHMEM_ON_WORDS(_test_all, __VA_ARGS__)
#define shmem_test_any(...) SLOTCOMM_SHMEM_ON_WORDS(_test_any, __VA_ARGS__)
#define shmem_test_some(...) SLOTCOMM_SHMEM_ON_WORDS(_test_some, __VA_ARGS__)
#define shmem_test_all_vector(...) SLOTCOMM_SHMEM_ON_WORDS(_test_all_vector, __VA_ARGS__)
#define shmem_test_any_vector(...) SLOTCOMM_SHMEM_ON_WORDS(_test_any_vector, __VA_ARGS__)
#define shmem_test_some_vector(...) SLOTCOMM_SHMEM_ON_WORDS(_test_some_vector, __VA_ARGS__)

#define shmem_broadcast(...) SLOTCOMM_SHMEM_IN_TEAM(RMA, _broadcast, __VA_ARGS__)
#define shmem_collect(...) SLOTCOMM_SHMEM_IN_TEAM(RMA, _collect, __VA_ARGS__)
#define shmem_fcollect(...) SLOTCOMM_SHMEM_IN_TEAM(RMA, _fcollect, __VA_ARGS__)
#define shmem_alltoall(...) SLOTCOMM_SHMEM_IN_TEAM(RMA, _alltoall, __VA_ARGS__)
#define shmem_alltoalls(...) SLOTCOMM_SHMEM_IN_TEAM(RMA, _alltoalls, __VA_ARGS__)
#define shmem_max_reduce(...) SLOTCOMM_SHMEM_IN_TEAM(RMA, _max_reduce, __VA_ARGS__)
#define shmem_min_reduce(...) SLOTCOMM_SHMEM_IN_TEAM(RMA, _min_reduce, __VA_ARGS__)
#define shmem_sum_reduce(...) SLOTCOMM_SHMEM_IN_TEAM(ARITHMETIC, _sum_reduce, __VA_ARGS__)
#define shmem_prod_reduce(...) SLOTCOMM_SHMEM_IN_TEAM(ARITHMETIC, _prod_reduce, __VA_ARGS__)
#define shmem_and_reduce(...) SLOTCOMM_SHMEM_IN_TEAM(MASK, _and_reduce, __VA_ARGS__)
#define shmem_or_reduce(...) SLOTCOMM_SHMEM_IN_TEAM(MASK, _or_reduce, __VA_ARGS__)
#define shmem_xor_reduce(...) SLOTCOMM_SHMEM_IN_TEAM(MASK, _xor_reduce, __VA_ARGS__)

/* Over a team, or with four arguments over an active set. */
#define shmem_sync(...)                                                                            \
    SLOTCOMM_SHMEM_AFTER_3(__VA_ARGS__, shmem_sync, 0, 0, shmem_team_sync, 0)(__VA_ARGS__)

/* Deprecated. */
#define shmem_fetch(...) shmem_atomic_fetch(__VA_ARGS__)
#define shmem_set(...) shmem_atomic_set(__VA_ARGS__)
#define shmem_swap(...) shmem_atomic_swap(__VA_ARGS__)
#define shmem_cswap(...) shmem_atomic_compare_swap(__VA_ARGS__)
#define shmem_inc(...) shmem_atomic_inc(__VA_ARGS__)
#define shmem_finc(...) shmem_atomic_fetch_inc(__VA_ARGS__)
#define shmem_add(...) shmem_atomic_add(__VA_ARGS__)
#define shmem_fadd(...) shmem_atomic_fetch_add(__VA_ARGS__)

#endif
