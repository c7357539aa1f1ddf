/* Behaviour tests: real daemons, and a body that every rank runs in a process of its own.
 *
 *     BEHAVIOUR(transfer, a_put_arrives, .ranks = 2) {
 *         slotcomm_slot *slot = share(1, 64, SLOTCOMM_READ_WRITE);
 *         if (me.rank == 0)
 *             OK(flushed(slotcomm_put(slot, 0, "hi", 3)));
 *         meet();
 *         if (me.rank == 1)
 *             CHECK_TEXT(slotcomm_slot_data(slot), "hi");
 *     }
 *
 * A body starts connected and joined, in an empty directory, with the build's programs on PATH.
 * Sessions are closed only once all ranks have finished. Criterion's own assertions do not work in
 * a body, because it is a forked process: use those of check.h. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include "tests/harness/check.h"
#include "tests/harness/daemon.h"
#include "tests/harness/data.h"
#include "tests/harness/manager.h"
#include "tests/harness/program.h"
#include "tests/harness/rank.h"
#include "tests/harness/scenario.h"
#include "tests/harness/slots.h"

#include <criterion/criterion.h>

/* One test that runs an existing body. The arguments are fields of struct scenario. */
#define SCENARIO_OF(suite, name, body, ...)                                                        \
    Test(suite, name) {                                                                            \
        scenario_run((struct scenario){__VA_ARGS__}, body);                                        \
    }

/* One test, in one layout. */
#define SCENARIO(suite, name, ...)                                                                 \
    static void suite##_##name##_body(void);                                                       \
    SCENARIO_OF(suite, name, suite##_##name##_body, __VA_ARGS__)                                   \
    static void suite##_##name##_body(void)

#define ACROSS_NODES_OF(suite, name, body, ...)                                                    \
    SCENARIO_OF(suite, name##_across_nodes, body, __VA_ARGS__)                                     \
    SCENARIO_OF(suite, name##_by_fabric, body, .by_fabric = true, __VA_ARGS__)

/* Two tests of one layout: with small operations on the peer link, and on the fabric. */
#define ACROSS_NODES(suite, name, ...)                                                             \
    static void suite##_##name##_body(void);                                                       \
    ACROSS_NODES_OF(suite, name, suite##_##name##_body, __VA_ARGS__)                               \
    static void suite##_##name##_body(void)

/* Three tests: on one daemon, and across two in both ways. There the first and the last rank are
 * on different nodes. */
#define BEHAVIOUR(suite, name, ...)                                                                \
    static void suite##_##name##_body(void);                                                       \
    SCENARIO_OF(suite, name##_on_one_node, suite##_##name##_body, __VA_ARGS__)                     \
    ACROSS_NODES_OF(suite, name, suite##_##name##_body, .nodes = 2, __VA_ARGS__)                   \
    static void suite##_##name##_body(void)

#endif
