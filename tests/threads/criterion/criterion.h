/* Stands in for the few parts of Criterion that the harness uses, because Criterion's workers crash
 * under TSan. */
#pragma once

#include <stdbool.h>

struct test {
    const char *name; /* SUITE/NAME */
    void (*body)(void);
    struct test *next;
};

void test_enlist(struct test *test);

#define Test(suite, name)                                                                          \
    static void suite##_##name##_test(void);                                                       \
    __attribute__((constructor)) static void suite##_##name##_enlist(void) {                       \
        static struct test test = {#suite "/" #name, suite##_##name##_test, NULL};                 \
        test_enlist(&test);                                                                        \
    }                                                                                              \
    static void suite##_##name##_test(void)

enum test_verdict { TEST_PASSED, TEST_FAILED, TEST_SKIPPED };

__attribute__((format(printf, 2, 3))) _Noreturn void test_end(enum test_verdict verdict,
                                                              const char *format, ...);

#define cr_skip_test(...) test_end(TEST_SKIPPED, __VA_ARGS__)
#define cr_assert_eq(actual, expected, ...)                                                        \
    ((actual) == (expected) ? (void)0 : test_end(TEST_FAILED, __VA_ARGS__))

struct criterion_test_set *criterion_initialize(void);
/* The arguments are the shell patterns of the tests to run, each of which must match one. */
bool criterion_handle_args(int argc, char **argv, bool refuse_unknown);
bool criterion_run_all_tests(struct criterion_test_set *tests);
void criterion_finalize(struct criterion_test_set *tests);
