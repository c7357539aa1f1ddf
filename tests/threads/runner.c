/* Runs each chosen test in a forked child, a few at a time. */
#include "tests/harness/program.h"
#include "tests/threads/criterion/criterion.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

enum { JOBS = 4 };

struct criterion_test_set {
    struct test *first;
    char **patterns; /* ends with NULL */
    int running, counts[TEST_SKIPPED + 1];
};

static struct criterion_test_set all;
static const struct test *current;

void test_enlist(struct test *test) {
    test->next = all.first;
    all.first = test;
}

void test_end(enum test_verdict verdict, const char *format, ...) {
    char *why;
    va_list arguments;
    va_start(arguments, format);
    REQUIRE(vasprintf(&why, format, arguments) >= 0);
    va_end(arguments);
    fprintf(stderr, "%s %s: %s\n", verdict == TEST_FAILED ? "FAILED" : "Skipped", current->name,
            why);
    _exit(verdict);
}

struct criterion_test_set *criterion_initialize(void) {
    return &all;
}

static bool matches(const char *pattern, const struct test *test) {
    return fnmatch(pattern, test->name, 0) == 0;
}

bool criterion_handle_args(int argc, char **argv, bool refuse_unknown) {
    if (argc < 2)
        errx(EXIT_FAILURE, "name the tests to run, with patterns such as 'thread/*'");
    all.patterns = argv + 1;
    for (char **pattern = all.patterns; *pattern && refuse_unknown; pattern++) {
        const struct test *test = all.first;
        while (test && !matches(*pattern, test))
            test = test->next;
        if (!test)
            errx(EXIT_FAILURE, "no test matches %s", *pattern);
    }
    return true;
}

static bool is_chosen(const struct criterion_test_set *tests, const struct test *test) {
    char **pattern = tests->patterns;
    while (*pattern && !matches(*pattern, test))
        pattern++;
    return *pattern;
}

static void await_one(struct criterion_test_set *tests) {
    int status;
    REQUIRE(wait(&status) > 0);
    bool gave_verdict = WIFEXITED(status) && WEXITSTATUS(status) <= TEST_SKIPPED;
    tests->counts[gave_verdict ? WEXITSTATUS(status) : TEST_FAILED]++;
    tests->running--;
}

bool criterion_run_all_tests(struct criterion_test_set *tests) {
    for (current = tests->first; current; current = current->next) {
        if (!is_chosen(tests, current))
            continue;
        if (tests->running == JOBS)
            await_one(tests);
        tests->running++;
        if (process_fork() == 0) {
            current->body();
            _exit(TEST_PASSED);
        }
    }
    while (tests->running)
        await_one(tests);
    return !tests->counts[TEST_FAILED];
}

void criterion_finalize(struct criterion_test_set *tests) {
    fprintf(stderr, "%d passed, %d failed, %d skipped\n", tests->counts[TEST_PASSED],
            tests->counts[TEST_FAILED], tests->counts[TEST_SKIPPED]);
}
