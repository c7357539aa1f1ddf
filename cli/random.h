#ifndef CLI_RANDOM_H
#define CLI_RANDOM_H

#include <stddef.h>

/* Fills `text` with `size - 1` secret random hex digits and a NUL. At most 256 digits. */
void random_hex(char *text, size_t size);

#endif
