/* Namespaces of a test's own. */
#ifndef TESTS_HARNESS_ISOLATION_H
#define TESTS_HARNESS_ISOLATION_H

#include "tests/harness.h"

#include <sched.h>

/* As SCENARIO_OF, for a body that makes namespaces. It is skipped where it may not. */
#define ISOLATED_OF(suite, name, body, ...)                                                        \
    Test(suite, name) {                                                                            \
        if (!can_isolate())                                                                        \
            cr_skip_test("it needs root's right to make namespaces");                              \
        scenario_run((struct scenario){__VA_ARGS__}, body);                                        \
    }

bool can_isolate(void);

/* Enters new namespaces, whose mounts reach no other. */
void isolate(int namespaces);

/* Hides a folder behind an empty one. `options` are those of tmpfs. */
void cover(const char *folder, const char *options);

#endif
