#include "daemon/amount.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char PREFIXES[] = "KMGTPE", DIGITS[] = "0123456789";

/* As in coreutils: G and GiB are powers of 1024, GB is one of 1000. Gives 0 for no unit. */
static long double unit_size(const char *unit) {
    if (strcasecmp(unit, "B") == 0 || strcasecmp(unit, "bytes") == 0)
        return 1;
    const char *prefix = strchr(PREFIXES, toupper((unsigned char)*unit)), *rest = unit + 1;
    bool decimal = strcasecmp(rest, "B") == 0;
    if (!prefix || !(decimal || !*rest || !strcasecmp(rest, "i") || !strcasecmp(rest, "iB")))
        return 0;
    long double size = 1;
    for (const char *step = PREFIXES; step <= prefix; step++)
        size *= decimal ? 1000 : 1024;
    return size;
}

bool amount_parse(const char *text, bool is_size, uint64_t whole, uint64_t *out) {
    const char *point = text + strspn(text, DIGITS);
    const char *end = *point == '.' ? point + 1 + strspn(point + 1, DIGITS) : point;
    const char *unit = end + strspn(end, " \t");
    char *parsed;
    long double number = strtold(text, &parsed), factor = 0;
    if (end == text || parsed != end)
        return false;
    if (!*unit)
        factor = end == point; /* 1.000 may mean a thousand */
    else if (strcmp(unit, "%") == 0)
        factor = number <= 100 ? whole : 0;
    else if (is_size)
        factor = unit_size(unit);
    number = number * factor / (*unit == '%' ? 100 : 1);
    *out = number < UINT64_MAX ? (uint64_t)number : UINT64_MAX;
    return factor != 0;
}

struct amount_text amount_format(uint64_t amount, bool is_size) {
    struct amount_text result;
    int length = snprintf(result.text, sizeof result.text, "%" PRIu64, amount);
    if (is_size && amount >= KIB) {
        int steps = (63 - __builtin_clzll(amount)) / 10;
        (void)snprintf(result.text + length, sizeof result.text - (size_t)length, " (%.1f %ciB)",
                       (double)amount / (double)(UINT64_C(1) << 10 * steps), PREFIXES[steps - 1]);
    }
    return result;
}
