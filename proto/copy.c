#include "proto/copy.h"

void copy_large(void *to, const void *from, size_t size) {
    memmove(to, from, size);
}
