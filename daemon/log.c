#include "daemon/log.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#define SD_JOURNAL_SUPPRESS_LOCATION /* it would be this file's */
#include <systemd/sd-journal.h>

enum { MAX_ENTRY = 1024 };

static enum log_level threshold = LOG_LEVEL_INFO;

void log_set_level(enum log_level level) {
    threshold = level;
}

static bool stderr_is_journal(void) {
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char own[64];
    if (!stream || fstat(STDERR_FILENO, &status))
        return false;
    (void)snprintf(own, sizeof own, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(own, stream) == 0;
}

static bool write_to_journal(struct log_entry entry, const char *message) {
    static const int PRIORITIES[] = {LOG_ERR, LOG_WARNING, LOG_INFO};
    return stderr_is_journal() &&
           sd_journal_send("MESSAGE=%s", message, "PRIORITY=%d", PRIORITIES[entry.level],
                           "CODE_FUNC=%s", entry.function,
                           entry.uid < 0 ? NULL : "SLOTCOMM_UID=%" PRId64, entry.uid, NULL) == 0;
}

void log_write(struct log_entry entry, const char *format, ...) {
    static const char *const LABELS[] = {"error: ", "warning: ", ""};
    if (entry.level > threshold)
        return;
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
    int cause = errno;
    if (!write_to_journal(entry, escaped))
        (void)fprintf(stderr, "slotcommd: %s%s\n", LABELS[entry.level], escaped);
    errno = cause;
}

void log_out_of_memory(void) {
    log_error("out of memory");
    abort();
}
