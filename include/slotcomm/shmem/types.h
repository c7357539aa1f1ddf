/* The table from which all typed OpenSHMEM routines are declared, defined and selected. */
#ifndef SLOTCOMM_SHMEM_TYPES_H
#define SLOTCOMM_SHMEM_TYPES_H

/* clang-format off */
/* The families of routines, which are the table's columns. */
#define SLOTCOMM_SHMEM_RMA(a, b, c, d, e, f, g, h)        a /* transfers, collectives and arithmetic reductions */
#define SLOTCOMM_SHMEM_AMO(a, b, c, d, e, f, g, h)        b /* standard atomics */
#define SLOTCOMM_SHMEM_REAL(a, b, c, d, e, f, g, h)       c /* with AMO, the extended atomics */
#define SLOTCOMM_SHMEM_BITWISE(a, b, c, d, e, f, g, h)    d /* bitwise atomics */
#define SLOTCOMM_SHMEM_SYNC(a, b, c, d, e, f, g, h)       e /* waits and tests */
#define SLOTCOMM_SHMEM_TEAM_MASK(a, b, c, d, e, f, g, h)  f /* bitwise reductions over teams */
#define SLOTCOMM_SHMEM_SET_MASK(a, b, c, d, e, f, g, h)   g /* bitwise reductions over active sets */
#define SLOTCOMM_SHMEM_COMPLEX(a, b, c, d, e, f, g, h)    h /* with RMA, sums and products */

/* 0: the family lacks the type. 1: it has typed routines. 2: its generic forms select them too,
 * which they can for only one name of each type. The underscore keeps a program's own macros, such
 * as `uint`, from replacing a name. */
#define SLOTCOMM_SHMEM_TABLE(ROW, ...) \
    ROW(_float,      float,              (2, 0, 2, 0, 0, 0, 0, 0), __VA_ARGS__) \
    ROW(_double,     double,             (2, 0, 2, 0, 0, 0, 0, 0), __VA_ARGS__) \
    ROW(_longdouble, long double,        (2, 0, 0, 0, 0, 0, 0, 0), __VA_ARGS__) \
    ROW(_char,       char,               (2, 0, 0, 0, 0, 0, 0, 0), __VA_ARGS__) \
    ROW(_schar,      signed char,        (2, 0, 0, 0, 0, 0, 0, 0), __VA_ARGS__) \
    ROW(_short,      short,              (2, 0, 0, 0, 2, 0, 1, 0), __VA_ARGS__) \
    ROW(_int,        int,                (2, 2, 0, 0, 2, 0, 1, 0), __VA_ARGS__) \
    ROW(_long,       long,               (2, 2, 0, 0, 2, 0, 1, 0), __VA_ARGS__) \
    ROW(_longlong,   long long,          (2, 2, 0, 0, 2, 0, 1, 0), __VA_ARGS__) \
    ROW(_uchar,      unsigned char,      (2, 0, 0, 0, 0, 2, 1, 0), __VA_ARGS__) \
    ROW(_ushort,     unsigned short,     (2, 0, 0, 0, 2, 2, 1, 0), __VA_ARGS__) \
    ROW(_uint,       unsigned int,       (2, 2, 0, 2, 2, 2, 1, 0), __VA_ARGS__) \
    ROW(_ulong,      unsigned long,      (2, 2, 0, 2, 2, 2, 1, 0), __VA_ARGS__) \
    ROW(_ulonglong,  unsigned long long, (2, 2, 0, 2, 2, 2, 1, 0), __VA_ARGS__) \
    ROW(_int8,       int8_t,             (1, 0, 0, 0, 0, 2, 0, 0), __VA_ARGS__) \
    ROW(_int16,      int16_t,            (1, 0, 0, 0, 0, 2, 0, 0), __VA_ARGS__) \
    ROW(_int32,      int32_t,            (1, 1, 0, 2, 1, 2, 0, 0), __VA_ARGS__) \
    ROW(_int64,      int64_t,            (1, 1, 0, 2, 1, 2, 0, 0), __VA_ARGS__) \
    ROW(_uint8,      uint8_t,            (1, 0, 0, 0, 0, 1, 0, 0), __VA_ARGS__) \
    ROW(_uint16,     uint16_t,           (1, 0, 0, 0, 0, 1, 0, 0), __VA_ARGS__) \
    ROW(_uint32,     uint32_t,           (1, 1, 0, 1, 1, 1, 0, 0), __VA_ARGS__) \
    ROW(_uint64,     uint64_t,           (1, 1, 0, 1, 1, 1, 0, 0), __VA_ARGS__) \
    ROW(_size,       size_t,             (1, 1, 0, 0, 1, 1, 0, 0), __VA_ARGS__) \
    ROW(_ptrdiff,    ptrdiff_t,          (1, 1, 0, 0, 1, 0, 0, 0), __VA_ARGS__) \
    ROW(_complexf,   float _Complex,     (0, 0, 0, 0, 0, 0, 0, 2), __VA_ARGS__) \
    ROW(_complexd,   double _Complex,    (0, 0, 0, 0, 0, 0, 0, 2), __VA_ARGS__)
/* clang-format on */

/* Both expand X(name, type, extra), for each type of a family or each that is selected. */
#define SLOTCOMM_SHMEM_TYPES(family, X, extra)                                                     \
    SLOTCOMM_SHMEM_TABLE(SLOTCOMM_SHMEM_ROW, SLOTCOMM_SHMEM_##family, SLOTCOMM_SHMEM_TYPED_, X,    \
                         extra)
#define SLOTCOMM_SHMEM_SELECTED(family, X, extra)                                                  \
    SLOTCOMM_SHMEM_TABLE(SLOTCOMM_SHMEM_ROW, SLOTCOMM_SHMEM_##family, SLOTCOMM_SHMEM_SELECTED_, X, \
                         extra)

/* Expands X(name, type, operator) for every reduction; `masks` is the bitwise ones' family. */
#define SLOTCOMM_SHMEM_REDUCTIONS(X, masks)                                                        \
    SLOTCOMM_SHMEM_TYPES(masks, X, _and)                                                           \
    SLOTCOMM_SHMEM_TYPES(masks, X, _or)                                                            \
    SLOTCOMM_SHMEM_TYPES(masks, X, _xor)                                                           \
    SLOTCOMM_SHMEM_TYPES(RMA, X, _max)                                                             \
    SLOTCOMM_SHMEM_TYPES(RMA, X, _min)                                                             \
    SLOTCOMM_SHMEM_TYPES(RMA, X, _sum)                                                             \
    SLOTCOMM_SHMEM_TYPES(COMPLEX, X, _sum)                                                         \
    SLOTCOMM_SHMEM_TYPES(RMA, X, _prod) SLOTCOMM_SHMEM_TYPES(COMPLEX, X, _prod)

/* Expands X(bits, bytes) for the sized transfers. */
#define SLOTCOMM_SHMEM_SIZES(X) X(8, 1) X(16, 2) X(32, 4) X(64, 8) X(128, 16)

#define SLOTCOMM_SHMEM_ROW(name, type, marks, column, filter, X, extra)                            \
    SLOTCOMM_SHMEM_JOIN(filter, column marks)(X)(name, type, extra)
#define SLOTCOMM_SHMEM_JOIN(left, right) SLOTCOMM_SHMEM_PASTE(left, right)
#define SLOTCOMM_SHMEM_PASTE(left, right) left##right
#define SLOTCOMM_SHMEM_SKIP(name, type, extra)
#define SLOTCOMM_SHMEM_TYPED_0(X) SLOTCOMM_SHMEM_SKIP
#define SLOTCOMM_SHMEM_TYPED_1(X) X
#define SLOTCOMM_SHMEM_TYPED_2(X) X
#define SLOTCOMM_SHMEM_SELECTED_0(X) SLOTCOMM_SHMEM_SKIP
#define SLOTCOMM_SHMEM_SELECTED_1(X) SLOTCOMM_SHMEM_SKIP
#define SLOTCOMM_SHMEM_SELECTED_2(X) X

#endif
