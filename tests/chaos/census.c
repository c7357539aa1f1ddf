#include "tests/chaos/census.h"

#include "tests/chaos/estate.h"
#include "tests/chaos/nodes.h"
#include "tests/harness/slots.h"

#include <inttypes.h>
#include <string.h>

enum { PATIENCE_MS = 5000 };

enum count {
    BYTES,
    SLOTS,
    SESSIONS,
    HANDLES,
    MAPPINGS,
    GROUPS,
    OPEN,
    STORED,
    SHARED,
    HEAP,
    COUNTS
};

/* The first five are columns of the quotas. */
static const char *const NAMES[COUNTS] = {
    "bytes",  "slots",       "sessions",           "handles",         "mappings",
    "groups", "descriptors", "stored descriptors", "shared mappings", "KiB of private memory"};

/* Buffers and the allocator keep what the busiest moment needed. A sanitizer keeps far more, and
 * looks for leaks itself whenever a daemon ends. */
#ifdef __SANITIZE_ADDRESS__
static const uint64_t HEAP_ALLOWANCE_KIB = UINT32_MAX;
#else
static const uint64_t HEAP_ALLOWANCE_KIB = 16 << 10;
#endif

static uint64_t first[NODES][COUNTS], latest[NODES][COUNTS];

int census_shared_mappings(pid_t pid) {
    return process_tally(pid, "maps", "memfd:slotcomm").lines;
}

static bool fabric_is_connected(slotcomm_session *session) {
    slotcomm_table *checks;
    int connected = 0;
    OK(slotcomm_inspect(session, "checks", &checks));
    for (size_t row = 0; row < checks->row_count; row++)
        connected += strncmp(cell_of(checks, row, "finding")->text, "connected to", 12) == 0;
    slotcomm_table_free(checks);
    return connected == NODES - 1;
}

/* Links and the fabric's connections are made on demand, and take descriptors. */
static bool connect_to_all(slotcomm_session *session) {
    for (int node = 0; node < NODES; node++) {
        char name[64];
        slotcomm_slot *slot;
        snprintf(name, sizeof name, "%s/nothing", ledger->nodes[node].address);
        if (slotcomm_open(session, name, NULL, &slot) != SLOTCOMM_ENOENT)
            return false;
    }
    return fabric_is_connected(session);
}

static void count_node(slotcomm_session *session, const struct daemon *daemon, uint64_t *counts) {
    slotcomm_table *status, *quotas;
    OK(slotcomm_inspect(session, "status", &status));
    OK(slotcomm_inspect(session, "quotas", &quotas));
    for (enum count count = 0; count <= GROUPS; count++)
        counts[count] = cell_of(count == GROUPS ? status : quotas, 0, NAMES[count])->number;
    pid_t run = (pid_t)cell_of(status, 0, "pid")->number;
    counts[OPEN] = process_descriptors(run);
    counts[STORED] = daemon->managed ? process_descriptors(daemon->pid) : 0;
    counts[SHARED] = census_shared_mappings(run);
    counts[HEAP] = process_tally(run, "status", "RssAnon:").sum;
    slotcomm_table_free(status);
    slotcomm_table_free(quotas);
}

static bool count_all(void) {
    bool connected = true;
    for (int node = 0; node < NODES; node++) {
        slotcomm_connect_options options =
            SLOTCOMM_CONNECT_OPTIONS(.socket = ledger->nodes[node].socket,
                                     .timeout_ms = PATIENCE_MS);
        slotcomm_session *session;
        OK(slotcomm_connect(&options, &session));
        ledger->nodes[node].keepsake = 0;
        int code = slotcomm_remove(session, KEEPSAKE_NAME, NULL);
        CHECK(code == 0 || code == SLOTCOMM_ENOENT);
        connected &= connect_to_all(session);
        count_node(session, node_daemon(node), latest[node]);
        slotcomm_close(session);
    }
    return connected;
}

/* Counts that are caught in mid-change differ from the next ones. */
bool census_begin(void) {
    bool steady = census_matches();
    memcpy(first, latest, sizeof first);
    return steady;
}

bool census_matches(void) {
    bool matches = count_all();
    for (int node = 0; node < NODES; node++)
        matches &= memcmp(first[node], latest[node], HEAP * sizeof(uint64_t)) == 0 &&
                   latest[node][HEAP] <= first[node][HEAP] + HEAP_ALLOWANCE_KIB;
    return matches;
}

void census_print(void) {
    for (int node = 0; node < NODES; node++)
        for (enum count count = 0; count < COUNTS; count++)
            if (first[node][count] != latest[node][count])
                fprintf(stderr, "Node %d began with %" PRIu64 " %s and has %" PRIu64 ".\n", node,
                        first[node][count], NAMES[count], latest[node][count]);
}
