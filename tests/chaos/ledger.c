#include "tests/chaos/ledger.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

struct ledger *ledger;
static int journal_file;

void ledger_open(void) {
    ledger = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE,
                  MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    journal_file = open("journal", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    REQUIRE(ledger != MAP_FAILED && journal_file >= 0);
    ledger->started_at = elapsed_ms();
}

uint64_t ledger_serial(void) {
    return ++ledger->last_serial;
}

uint64_t elapsed_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000 - ledger->started_at;
}

void journal(const char *format, ...) {
    char line[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    dprintf(journal_file, "%8.3f %s\n", (double)elapsed_ms() / 1000, line);
}
