/* The types of array elements, and the operators that accumulates and reductions apply to them.
 *
 * Integers wrap. Floating-point sums and products round to nearest even. Minimum and maximum take
 * -0 as less than +0, and give NaN if either operand is one. Every NaN that these four produce is
 * the positive quiet NaN without a payload. So a result has the same bits on every CPU, unless the
 * calling thread has changed its rounding mode or flushes subnormals to zero. */
#ifndef SLOTCOMM_ELEMENT_H
#define SLOTCOMM_ELEMENT_H

typedef enum slotcomm_type {
    SLOTCOMM_INT8 = 1,
    SLOTCOMM_INT16,
    SLOTCOMM_INT32,
    SLOTCOMM_INT64,
    SLOTCOMM_UINT8,
    SLOTCOMM_UINT16,
    SLOTCOMM_UINT32,
    SLOTCOMM_UINT64,
    SLOTCOMM_FLOAT,
    SLOTCOMM_DOUBLE,
    SLOTCOMM_FP16, /* IEEE 754 binary16 */
    SLOTCOMM_BF16, /* the upper 16 bits of a float */
} slotcomm_type;

typedef enum slotcomm_operator {
    SLOTCOMM_SUM = 1,
    SLOTCOMM_PRODUCT,
    SLOTCOMM_MIN,
    SLOTCOMM_MAX,
    SLOTCOMM_REPLACE, /* the incoming element, bit for bit */
    SLOTCOMM_AND,     /* the bit operations take integers only */
    SLOTCOMM_OR,
    SLOTCOMM_XOR,
} slotcomm_operator;

#endif
