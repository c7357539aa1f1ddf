/* Assertions for forked processes and their threads. A failure says where, and ends the process. */
#ifndef TESTS_HARNESS_CHECK_H
#define TESTS_HARNESS_CHECK_H

#include <err.h>
#include <sched.h>
#include <slotcomm.h>
#include <stdlib.h>

#define CHECK(condition)                                                                           \
    (check_begin(HERE), (condition) ? (void)0 : check_fail(HERE, "%s is false", #condition))
#define CHECK_EQUAL(actual, expected)                                                              \
    (check_begin(HERE), check_equal(HERE, #actual, (int64_t)(actual), (int64_t)(expected)))
#define CHECK_TEXT(actual, expected) check_text(HERE, #actual, actual, expected)
#define CHECK_CONTAINS(text, words) check_contains(HERE, #text, text, words)

/* For the library's calls. An error must also come with a sentence. */
#define OK(call) FAILS(call, 0)
#define FAILS(call, code) FAILS_SAYING(call, code, "")
#define FAILS_SAYING(call, code, words)                                                            \
    (check_begin(HERE), check_result(HERE, #call, call, #code, code, words))

/* For what no call can wait for. If it never comes true, the test's time limit ends the loop. */
#define EVENTUALLY(condition)                                                                      \
    for (check_begin(HERE); !(condition);)                                                         \
    sched_yield()

/* Repeats a call until news of a death has reached it. */
#define SOON_FAILS(call, code, words)                                                              \
    do {                                                                                           \
        int first_failure;                                                                         \
        EVENTUALLY((first_failure = (call)) != 0);                                                 \
        check_result(HERE, #call, first_failure, #code, code, words);                              \
    } while (0)

/* For the harness's own system calls. */
#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (warn("%s:%d: %s", __FILE__, __LINE__, #condition), _Exit(1)))

struct place {
    const char *file;
    int line;
};
#define HERE ((struct place){__FILE__, __LINE__})

/* Makes failures name the rank, and has each check note its place, so that a hang can be found. */
void check_as_rank(int rank, struct place *latest);

void check_begin(struct place place);
__attribute__((format(printf, 2, 3))) _Noreturn void check_fail(struct place place,
                                                                const char *format, ...);
void check_equal(struct place place, const char *what, int64_t actual, int64_t expected);
void check_text(struct place place, const char *what, const char *actual, const char *expected);
void check_contains(struct place place, const char *what, const char *text, const char *words);
void check_result(struct place place, const char *call, int result, const char *code_name, int code,
                  const char *words);

#endif
