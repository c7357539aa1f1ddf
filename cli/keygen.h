#ifndef CLI_KEYGEN_H
#define CLI_KEYGEN_H

#include <stdbool.h>

/* Writes a new cluster key to a file that must not exist yet, or says on stderr why it cannot. */
bool keygen_write(const char *path);

#endif
