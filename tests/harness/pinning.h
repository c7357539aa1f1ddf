/* For tests that depend on whether the provider pins memory. */
#ifndef TESTS_HARNESS_PINNING_H
#define TESTS_HARNESS_PINNING_H

#include "tests/harness.h"

/* As SCENARIO_OF, and skipped unless the daemons' provider does or does not pin. */
#define IF_PINNING_OF(pins, suite, name, body, ...)                                                \
    Test(suite, name) {                                                                            \
        if (daemons_use_adapter() != (pins))                                                       \
            cr_skip_test("it needs a provider that pins %s", (pins) ? "memory" : "nothing");       \
        scenario_run((struct scenario){__VA_ARGS__}, body);                                        \
    }

#endif
