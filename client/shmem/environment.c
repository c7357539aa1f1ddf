#include "client/shmem/environment.h"

#include "client/shmem/ending.h"
#include "client/shmem/job.h"
#include "client/shmem/region.h"
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define SETTING(name) (getenv("SHMEM_" name) ?: getenv("SMA_" name))
#define DEFAULT_HEAP_SIZE ((size_t)512 << 20)
#define LARGEST_HEAP_SIZE 0x1p56L

/* Not strtod, whose decimal point depends on the program's locale. */
static bool parse_size(const char *text, size_t *out) {
    static const char UNITS[] = "kmgt";
    long double number = 0, divisor = 1;
    bool has_digit = false, has_point = false;
    for (; isdigit((unsigned char)*text) || (*text == '.' && !has_point); text++) {
        if (*text == '.') {
            has_point = true;
            continue;
        }
        has_digit = true;
        number = 10 * number + (*text - '0');
        divisor *= has_point ? 10 : 1;
    }
    if (has_digit && tolower((unsigned char)*text) == 'e' && text[1]) {
        char *end;
        long exponent = strtol(text + 1, &end, 10);
        if (end == text + 1 || exponent < -99 || exponent > 99)
            return false;
        for (long i = 0; i < labs(exponent); i++)
            *(exponent < 0 ? &divisor : &number) *= 10;
        text = end;
    }
    const char *unit = *text ? strchr(UNITS, tolower((unsigned char)*text)) : NULL;
    number = number * (unit ? UINT64_C(1) << 10 * (unit - UNITS + 1) : 1) / divisor;
    if (!has_digit || (*text && !unit) || !(number <= LARGEST_HEAP_SIZE))
        return false;
    *out = (size_t)number + ((size_t)number < number);
    return true;
}

/* Untouched pages cost no memory but count against the quota, so a crowded node gives less. */
static size_t default_heap_size(void) {
    size_t neighbours = 1, memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize();
    for (int pe = 0; pe < job.size; pe++)
        neighbours += pe != job.pe && job_shares_node_with(pe);
    return MIN(DEFAULT_HEAP_SIZE, memory / 4 / neighbours);
}

size_t environment_heap_size(const char *call) {
    const char *text = SETTING("SYMMETRIC_SIZE");
    size_t size = 0;
    if (text && !parse_size(text, &size))
        fatal(call, "SHMEM_SYMMETRIC_SIZE is \"%.40s\"; set it to a size such as 512M or 1.5G",
              text);
    /* A launcher may pass the variable to some PEs only. The largest that is set counts, or else
     * the smallest default. */
    uint64_t wishes[] = {text ? size + 1 : 0, ~default_heap_size()};
    must(call, slotcomm_allreduce(job.world, SLOTCOMM_IN_PLACE, wishes, 2, SLOTCOMM_UINT64,
                                  SLOTCOMM_MAX));
    return wishes[0] ? wishes[0] - 1 : ~wishes[1];
}

void environment_report(void) {
    if (job.pe == 0 && (SETTING("VERSION") || SETTING("INFO")))
        fprintf(stderr, "%s %s, OpenSHMEM %d.%d\n", SHMEM_VENDOR_STRING, SLOTCOMM_VERSION,
                SHMEM_MAJOR_VERSION, SHMEM_MINOR_VERSION);
    if (job.pe == 0 && SETTING("INFO"))
        fprintf(stderr,
                "SHMEM_SYMMETRIC_SIZE  bytes of each PE's heap, with K, M, G or T; now %zu\n"
                "SHMEM_VERSION         if set, print the version at the start\n"
                "SHMEM_INFO            if set, print this text\n"
                "SHMEM_DEBUG           if set, each PE prints where its symmetric memory lies\n",
                regions[REGION_HEAP].size);
    for (int i = 0; SETTING("DEBUG") && i < REGION_COUNT && regions[i].start; i++)
        fprintf(stderr, "slotcomm-shmem: PE %d: %s of %zu bytes at %p\n", job.pe,
                i == REGION_HEAP ? "heap" : "variables", regions[i].size, (void *)regions[i].start);
}
