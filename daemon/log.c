#include "daemon/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_ENTRY = 1024 };

void log_write(enum log_level level, const char *format, ...) {
    static const char *const LABELS[] = {"error: ", "warning: ", ""};
    char raw[MAX_ENTRY], escaped[4 * MAX_ENTRY], *end = escaped;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    for (const unsigned char *c = (unsigned char *)raw; *c; c++) {
        if (*c < ' ' || *c == 0x7f)
            end += snprintf(end, sizeof "\\x00", "\\x%02x", *c);
        else
            *end++ = (char)*c;
    }
    *end = '\0';
    (void)fprintf(stderr, "slotcommd: %s%s\n", LABELS[level], escaped);
}

void log_out_of_memory(void) {
    log_error("out of memory");
    abort();
}
