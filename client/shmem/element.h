#pragma once

#include <slotcomm/element.h>

/* The slotcomm type of a C integer type. */
#define INTEGER_TYPE(T)                                                                            \
    ((slotcomm_type)(((T)-1 < (T)1 ? SLOTCOMM_INT8 : SLOTCOMM_UINT8) + __builtin_ctz(sizeof(T))))
