#include "random.h"

#include <err.h>
#include <stdlib.h>
#include <unistd.h>

void random_hex(char *text, size_t size) {
    size_t digits = size - 1;
    if (getentropy(text, digits) != 0)
        err(EXIT_FAILURE, "cannot get random bytes");
    for (size_t i = 0; i < digits; i++)
        text[i] = "0123456789abcdef"[text[i] & 0xf];
    text[digits] = '\0';
}
