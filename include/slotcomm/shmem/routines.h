/* Declares every OpenSHMEM routine under SLOTCOMM_SHMEM_NAME, and so has no guard. Include
 * <shmem.h> or <pshmem.h>, not this. */
#include <slotcomm/shmem/types.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* NOLINTBEGIN(bugprone-macro-parentheses): types cannot stand in parentheses */
#define SHMEM_ONE_(result, name, ...) result(SLOTCOMM_SHMEM_NAME(name))(__VA_ARGS__);
/* On the default context, and on a given one. */
#define SHMEM_TWO_(result, name, ...)                                                              \
    SHMEM_ONE_(result, shmem##name, __VA_ARGS__)                                                   \
    SHMEM_ONE_(result, shmem_ctx##name, shmem_ctx_t ctx, __VA_ARGS__)

/* clang-format off */
/* Set-up and queries. */
SHMEM_ONE_(void, shmem_init, void)
SHMEM_ONE_(int, shmem_init_thread, int requested, int *provided)
SHMEM_ONE_(void, shmem_query_thread, int *provided)
SHMEM_ONE_(void, shmem_finalize, void)
SHMEM_ONE_(__attribute__((__noreturn__)) void, shmem_global_exit, int status)
SHMEM_ONE_(int, shmem_my_pe, void)
SHMEM_ONE_(int, shmem_n_pes, void)
SHMEM_ONE_(int, shmem_pe_accessible, int pe)
SHMEM_ONE_(int, shmem_addr_accessible, const void *addr, int pe)
SHMEM_ONE_(void *, shmem_ptr, const void *dest, int pe)
SHMEM_ONE_(void, shmem_info_get_version, int *major, int *minor)
SHMEM_ONE_(void, shmem_info_get_name, char *name)
SHMEM_ONE_(void, shmem_pcontrol, int level, ...)

/* The symmetric heap. */
SHMEM_ONE_(void *, shmem_malloc, size_t size)
SHMEM_ONE_(void *, shmem_malloc_with_hints, size_t size, long hints)
SHMEM_ONE_(void *, shmem_calloc, size_t count, size_t size)
SHMEM_ONE_(void *, shmem_align, size_t alignment, size_t size)
SHMEM_ONE_(void *, shmem_realloc, void *ptr, size_t size)
SHMEM_ONE_(void, shmem_free, void *ptr)

/* Teams and contexts. shmem_team_ptr is from version 1.6. */
SHMEM_ONE_(int, shmem_team_my_pe, shmem_team_t team)
SHMEM_ONE_(int, shmem_team_n_pes, shmem_team_t team)
SHMEM_ONE_(int, shmem_team_get_config, shmem_team_t team, long config_mask,
           shmem_team_config_t *config)
SHMEM_ONE_(int, shmem_team_translate_pe, shmem_team_t src_team, int src_pe, shmem_team_t dest_team)
SHMEM_ONE_(int, shmem_team_split_strided, shmem_team_t parent_team, int start, int stride, int size,
           const shmem_team_config_t *config, long config_mask, shmem_team_t *new_team)
SHMEM_ONE_(int, shmem_team_split_2d, shmem_team_t parent_team, int xrange,
           const shmem_team_config_t *xaxis_config, long xaxis_mask, shmem_team_t *xaxis_team,
           const shmem_team_config_t *yaxis_config, long yaxis_mask, shmem_team_t *yaxis_team)
SHMEM_ONE_(void, shmem_team_destroy, shmem_team_t team)
SHMEM_ONE_(void *, shmem_team_ptr, shmem_team_t team, const void *dest, int pe)
SHMEM_ONE_(int, shmem_ctx_create, long options, shmem_ctx_t *ctx)
SHMEM_ONE_(int, shmem_team_create_ctx, shmem_team_t team, long options, shmem_ctx_t *ctx)
SHMEM_ONE_(void, shmem_ctx_destroy, shmem_ctx_t ctx)
SHMEM_ONE_(int, shmem_ctx_get_team, shmem_ctx_t ctx, shmem_team_t *team)

/* Transfers. */
#define SHMEM_DENSE_(put, get, T) \
    SHMEM_TWO_(void, put, T *dest, const T *source, size_t nelems, int pe) \
    SHMEM_TWO_(void, get, T *dest, const T *source, size_t nelems, int pe) \
    SHMEM_TWO_(void, put##_nbi, T *dest, const T *source, size_t nelems, int pe) \
    SHMEM_TWO_(void, get##_nbi, T *dest, const T *source, size_t nelems, int pe) \
    SHMEM_SIGNALLING_(put##_signal, T) \
    SHMEM_SIGNALLING_(put##_signal_nbi, T)
#define SHMEM_SIGNALLING_(name, T) \
    SHMEM_TWO_(void, name, T *dest, const T *source, size_t nelems, uint64_t *sig_addr, \
               uint64_t signal, int sig_op, int pe)
#define SHMEM_STRIDED_(name, T) \
    SHMEM_TWO_(void, name, T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, \
               int pe)
#define SHMEM_TYPED_(name, T, unused) \
    SHMEM_TWO_(void, name##_p, T *dest, T value, int pe) \
    SHMEM_TWO_(T, name##_g, const T *source, int pe) \
    SHMEM_DENSE_(name##_put, name##_get, T) \
    SHMEM_STRIDED_(name##_iput, T) \
    SHMEM_STRIDED_(name##_iget, T)
#define SHMEM_SIZED_(bits, bytes) \
    SHMEM_DENSE_(_put##bits, _get##bits, void) \
    SHMEM_STRIDED_(_iput##bits, void) \
    SHMEM_STRIDED_(_iget##bits, void)
SLOTCOMM_SHMEM_TYPES(RMA, SHMEM_TYPED_, 0)
SLOTCOMM_SHMEM_SIZES(SHMEM_SIZED_)
SHMEM_DENSE_(_putmem, _getmem, void)

/* Atomics. */
#define SHMEM_UPDATE_(name, T, op) \
    SHMEM_TWO_(void, name##_atomic##op, T *dest, T value, int pe) \
    SHMEM_TWO_(T, name##_atomic_fetch##op, T *dest, T value, int pe) \
    SHMEM_TWO_(void, name##_atomic_fetch##op##_nbi, T *fetch, T *dest, T value, int pe)
#define SHMEM_STANDARD_(name, T, unused) \
    SHMEM_UPDATE_(name, T, _add) \
    SHMEM_TWO_(void, name##_atomic_inc, T *dest, int pe) \
    SHMEM_TWO_(T, name##_atomic_fetch_inc, T *dest, int pe) \
    SHMEM_TWO_(void, name##_atomic_fetch_inc_nbi, T *fetch, T *dest, int pe) \
    SHMEM_TWO_(T, name##_atomic_compare_swap, T *dest, T cond, T value, int pe) \
    SHMEM_TWO_(void, name##_atomic_compare_swap_nbi, T *fetch, T *dest, T cond, T value, int pe)
#define SHMEM_EXTENDED_(name, T, unused) \
    SHMEM_TWO_(T, name##_atomic_fetch, const T *source, int pe) \
    SHMEM_TWO_(void, name##_atomic_fetch_nbi, T *fetch, const T *source, int pe) \
    SHMEM_TWO_(void, name##_atomic_set, T *dest, T value, int pe) \
    SHMEM_TWO_(T, name##_atomic_swap, T *dest, T value, int pe) \
    SHMEM_TWO_(void, name##_atomic_swap_nbi, T *fetch, T *dest, T value, int pe)
SLOTCOMM_SHMEM_TYPES(AMO, SHMEM_STANDARD_, 0)
SLOTCOMM_SHMEM_TYPES(AMO, SHMEM_EXTENDED_, 0)
SLOTCOMM_SHMEM_TYPES(REAL, SHMEM_EXTENDED_, 0)
SLOTCOMM_SHMEM_TYPES(BITWISE, SHMEM_UPDATE_, _and)
SLOTCOMM_SHMEM_TYPES(BITWISE, SHMEM_UPDATE_, _or)
SLOTCOMM_SHMEM_TYPES(BITWISE, SHMEM_UPDATE_, _xor)

/* Waits, tests, ordering and locks. */
#define SHMEM_QUORUMS_(all_result, name, form, T, operand) \
    SHMEM_ONE_(all_result, name##_all##form, T *ivars, size_t nelems, const int *status, int cmp, \
               operand) \
    SHMEM_ONE_(size_t, name##_any##form, T *ivars, size_t nelems, const int *status, int cmp, \
               operand) \
    SHMEM_ONE_(size_t, name##_some##form, T *ivars, size_t nelems, size_t *indices, \
               const int *status, int cmp, operand)
#define SHMEM_CONDITIONS_(result, name, T) \
    SHMEM_ONE_(result, name, T *ivar, int cmp, T cmp_value) \
    SHMEM_QUORUMS_(result, name, , T, T cmp_value) \
    SHMEM_QUORUMS_(result, name, _vector, T, T *cmp_values)
#define SHMEM_SYNC_(name, T, unused) \
    SHMEM_CONDITIONS_(void, shmem##name##_wait_until, T) \
    SHMEM_CONDITIONS_(int, shmem##name##_test, T) \
    SHMEM_ONE_(void, shmem##name##_wait, T *ivar, T cmp_value)
SLOTCOMM_SHMEM_TYPES(SYNC, SHMEM_SYNC_, 0)
SHMEM_ONE_(uint64_t, shmem_signal_fetch, const uint64_t *sig_addr)
SHMEM_ONE_(uint64_t, shmem_signal_wait_until, uint64_t *sig_addr, int cmp, uint64_t cmp_value)
SHMEM_ONE_(void, shmem_fence, void)
SHMEM_ONE_(void, shmem_ctx_fence, shmem_ctx_t ctx)
SHMEM_ONE_(void, shmem_quiet, void)
SHMEM_ONE_(void, shmem_ctx_quiet, shmem_ctx_t ctx)
SHMEM_ONE_(void, shmem_set_lock, long *lock)
SHMEM_ONE_(int, shmem_test_lock, long *lock)
SHMEM_ONE_(void, shmem_clear_lock, long *lock)

/* Collectives over teams. */
#define SHMEM_IN_TEAM_(name, T, ...) \
    SHMEM_ONE_(int, shmem##name, shmem_team_t team, T *dest, const T *source, __VA_ARGS__)
#define SHMEM_MOVES_(name, T, form) \
    SHMEM_IN_TEAM_(name##_broadcast##form, T, size_t nelems, int PE_root) \
    SHMEM_IN_TEAM_(name##_collect##form, T, size_t nelems) \
    SHMEM_IN_TEAM_(name##_fcollect##form, T, size_t nelems) \
    SHMEM_IN_TEAM_(name##_alltoall##form, T, size_t nelems) \
    SHMEM_IN_TEAM_(name##_alltoalls##form, T, ptrdiff_t dst, ptrdiff_t sst, size_t nelems)
#define SHMEM_REDUCE_(name, T, op) SHMEM_IN_TEAM_(name##op##_reduce, T, size_t nreduce)
SHMEM_ONE_(void, shmem_barrier_all, void)
SHMEM_ONE_(void, shmem_sync_all, void)
SHMEM_ONE_(int, shmem_team_sync, shmem_team_t team)
SLOTCOMM_SHMEM_TYPES(RMA, SHMEM_MOVES_, )
SHMEM_MOVES_(, void, mem)
SLOTCOMM_SHMEM_REDUCTIONS(SHMEM_REDUCE_, TEAM_MASK)

/* Deprecated: collectives over active sets. */
#define SHMEM_SET_ int PE_start, int logPE_stride, int PE_size
#define SHMEM_IN_SET_(name, ...) \
    SHMEM_ONE_(void, name, void *dest, const void *source, __VA_ARGS__, SHMEM_SET_, long *pSync)
#define SHMEM_SET_MOVES_(bits) \
    SHMEM_IN_SET_(shmem_broadcast##bits, size_t nelems, int PE_root) \
    SHMEM_IN_SET_(shmem_collect##bits, size_t nelems) \
    SHMEM_IN_SET_(shmem_fcollect##bits, size_t nelems) \
    SHMEM_IN_SET_(shmem_alltoall##bits, size_t nelems) \
    SHMEM_IN_SET_(shmem_alltoalls##bits, ptrdiff_t dst, ptrdiff_t sst, size_t nelems)
#define SHMEM_TO_ALL_(name, T, op) \
    SHMEM_ONE_(void, shmem##name##op##_to_all, T *dest, const T *source, int nreduce, SHMEM_SET_, \
               T *pWrk, long *pSync)
SHMEM_ONE_(void, shmem_barrier, SHMEM_SET_, long *pSync)
SHMEM_ONE_(void, shmem_sync, SHMEM_SET_, long *pSync)
SHMEM_SET_MOVES_(32)
SHMEM_SET_MOVES_(64)
SLOTCOMM_SHMEM_REDUCTIONS(SHMEM_TO_ALL_, SET_MASK)

/* Deprecated: older names. */
#define SHMEM_OLD_STANDARD_(name, T, unused) \
    SHMEM_ONE_(T, shmem##name##_cswap, T *dest, T cond, T value, int pe) \
    SHMEM_ONE_(void, shmem##name##_inc, T *dest, int pe) \
    SHMEM_ONE_(T, shmem##name##_finc, T *dest, int pe) \
    SHMEM_ONE_(void, shmem##name##_add, T *dest, T value, int pe) \
    SHMEM_ONE_(T, shmem##name##_fadd, T *dest, T value, int pe)
#define SHMEM_OLD_EXTENDED_(name, T, unused) \
    SHMEM_ONE_(T, shmem##name##_fetch, const T *source, int pe) \
    SHMEM_ONE_(void, shmem##name##_set, T *dest, T value, int pe) \
    SHMEM_ONE_(T, shmem##name##_swap, T *dest, T value, int pe)
SLOTCOMM_SHMEM_TYPES(AMO, SHMEM_OLD_STANDARD_, 0)
SLOTCOMM_SHMEM_TYPES(AMO, SHMEM_OLD_EXTENDED_, 0)
SLOTCOMM_SHMEM_TYPES(REAL, SHMEM_OLD_EXTENDED_, 0)
SHMEM_ONE_(long, shmem_swap, long *dest, long value, int pe)
SHMEM_ONE_(void, shmem_wait, long *ivar, long cmp_value)
SHMEM_ONE_(void, shmem_wait_until, long *ivar, int cmp, long cmp_value)
SHMEM_ONE_(void, start_pes, int npes)
SHMEM_ONE_(int, _my_pe, void)
SHMEM_ONE_(int, _num_pes, void)
SHMEM_ONE_(void *, shmalloc, size_t size)
SHMEM_ONE_(void *, shmemalign, size_t alignment, size_t size)
SHMEM_ONE_(void *, shrealloc, void *ptr, size_t size)
SHMEM_ONE_(void, shfree, void *ptr)
SHMEM_ONE_(void, shmem_set_cache_inv, void)
SHMEM_ONE_(void, shmem_clear_cache_inv, void)
SHMEM_ONE_(void, shmem_udcflush, void)
SHMEM_ONE_(void, shmem_set_cache_line_inv, void *dest)
SHMEM_ONE_(void, shmem_clear_cache_line_inv, void *dest)
SHMEM_ONE_(void, shmem_udcflush_line, void *dest)
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
