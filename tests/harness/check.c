#include "tests/harness/check.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static int own_rank = -1;
static struct place *latest_place;

void check_as_rank(int rank, struct place *latest) {
    own_rank = rank;
    latest_place = latest;
}

/* Relaxed, so that checks order nothing between threads and hide no race. */
void check_begin(struct place place) {
    if (!latest_place)
        return;
    __atomic_store_n(&latest_place->file, place.file, __ATOMIC_RELAXED);
    __atomic_store_n(&latest_place->line, place.line, __ATOMIC_RELAXED);
}

void check_fail(struct place place, const char *format, ...) {
    char who[32] = "", *what;
    if (own_rank >= 0)
        snprintf(who, sizeof who, "on rank %d, ", own_rank);
    va_list arguments;
    va_start(arguments, format);
    REQUIRE(vasprintf(&what, format, arguments) >= 0);
    va_end(arguments);
    /* In one write, because several ranks often fail at once. */
    fprintf(stderr, "%s:%d: %s%s\n    last error: %s\n", place.file, place.line, who, what,
            slotcomm_last_error());
    _Exit(EXIT_FAILURE);
}

void check_equal(struct place place, const char *what, int64_t actual, int64_t expected) {
    if (actual != expected)
        check_fail(place, "%s is %" PRId64 ", not %" PRId64, what, actual, expected);
}

void check_text(struct place place, const char *what, const char *actual, const char *expected) {
    if (strcmp(actual, expected) != 0)
        check_fail(place, "%s is \"%s\", not \"%s\"", what, actual, expected);
}

void check_contains(struct place place, const char *what, const char *text, const char *words) {
    if (!strstr(text, words))
        check_fail(place, "%s lacks \"%s\": \"%s\"", what, words, text);
}

void check_result(struct place place, const char *call, int result, const char *code_name, int code,
                  const char *words) {
    if (result != code)
        check_fail(place, "%s gave %d, not %s", call, result, code_name);
    if (code == 0)
        return;
    if (!*slotcomm_last_error())
        check_fail(place, "%s failed without a sentence", call);
    check_contains(place, "the error's sentence", slotcomm_last_error(), words);
}
