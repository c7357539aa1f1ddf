/* The daemon's log, one line an entry on stderr. */
#pragma once

#include "proto/basics.h"

enum log_level { LOG_LEVEL_ERROR, LOG_LEVEL_WARNING, LOG_LEVEL_INFO };

/* Control characters are escaped, so text from clients cannot forge an entry. */
void log_write(enum log_level level, const char *format, ...) PRINTF_LIKE(2);

#define log_error(...) log_write(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_write(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_write(LOG_LEVEL_INFO, __VA_ARGS__)

/* For the daemon's own bookkeeping, which charges keep small: without it nothing can go on. */
void log_out_of_memory(void) __attribute__((noreturn, cold));

#define must(result)                                                                               \
    ({                                                                                             \
        __auto_type checked = (result);                                                            \
        if (unlikely(!checked))                                                                    \
            log_out_of_memory();                                                                   \
        checked;                                                                                   \
    })

#define NEW(type) ((type *)must(calloc(1, sizeof(type))))
