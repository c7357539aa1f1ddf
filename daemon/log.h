/* The daemon's log: entries with fields in the journal if stderr leads there, else lines on it. */
#pragma once

#include "proto/basics.h"

enum log_level { LOG_LEVEL_ERROR, LOG_LEVEL_WARNING, LOG_LEVEL_INFO };

void log_set_level(enum log_level level);

struct log_entry {
    enum log_level level;
    const char *function;
    int64_t uid; /* of the user whom it concerns, or -1 */
};

/* Control characters are escaped, so text from clients cannot forge an entry. */
void log_write(struct log_entry entry, const char *format, ...) PRINTF_LIKE(2);

#define log_about_user(level, uid, ...)                                                            \
    log_write((struct log_entry){level, __func__, uid}, __VA_ARGS__)
#define log_error(...) log_about_user(LOG_LEVEL_ERROR, -1, __VA_ARGS__)
#define log_warning(...) log_about_user(LOG_LEVEL_WARNING, -1, __VA_ARGS__)
#define log_info(...) log_about_user(LOG_LEVEL_INFO, -1, __VA_ARGS__)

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
