#include "tests/chaos/storm.h"

#include "tests/chaos/cast.h"
#include "tests/chaos/ledger.h"
#include "tests/chaos/network.h"
#include "tests/chaos/nodes.h"
#include "tests/harness/data.h"

#include <signal.h>
#include <unistd.h>

enum { LONGEST_GAP_MS = 70, PAST_RESTART_PATIENCE_MS = 5600, LONG_ABSENCE_ODDS = 30 };

enum scope { CLIENT, NODE, LINK, SCOPES };

struct fault {
    const struct kind *kind; /* NULL while its target is well */
    int target, other;       /* a link has a node at each end */
    uint64_t until;
};

struct kind {
    const char *name;
    enum scope scope;
    int weight;
    int detail;                              /* a signal, or an enum cut */
    bool (*make)(const struct fault *fault); /* false if the target is not there */
    void (*mend)(const struct fault *fault); /* may be NULL */
};

static bool signal_client(const struct fault *fault) {
    return cast_signal(fault->target, fault->kind->detail);
}

static void continue_client(const struct fault *fault) {
    cast_signal(fault->target, SIGCONT);
}

static bool signal_daemon(const struct fault *fault) {
    return node_signal(fault->target, fault->kind->detail);
}

static void continue_daemon(const struct fault *fault) {
    node_signal(fault->target, SIGCONT);
}

static void kill_daemon(const struct fault *fault) {
    node_signal(fault->target, SIGKILL);
}

static bool wipe_node(const struct fault *fault) {
    return node_wipe(fault->target);
}

static void let_daemon_back(const struct fault *fault) {
    node_hold(fault->target, false);
}

static bool keep_daemon_away(const struct fault *fault) {
    node_hold(fault->target, true);
    bool made = signal_daemon(fault);
    if (!made)
        let_daemon_back(fault);
    return made;
}

static bool cut_link(const struct fault *fault) {
    network_cut(fault->kind->detail, fault->target, fault->other);
    return true;
}

static void heal_link(const struct fault *fault) {
    network_heal(fault->kind->detail, fault->target, fault->other);
}

/* It lasts until a heartbeat has met it. */
static void reset_and_heal_link(const struct fault *fault) {
    network_cut(CUT_RESET, fault->target, fault->other);
    heal_link(fault);
    usleep(PEER_TIMEOUT_MS / 7 * 1000);
    network_heal(CUT_RESET, fault->target, fault->other);
}

/* A daemon takes long to start, and little happens on its node meanwhile, so its ends are rare.
 * Operations pile up behind a stop or a stall, and a kill or a reset then leaves them in doubt. */
static const struct kind KINDS[] = {
    {"kill client", CLIENT, 16, SIGKILL, signal_client, NULL},
    {"stop client", CLIENT, 5, SIGSTOP, signal_client, continue_client},
    {"stop daemon", NODE, 12, SIGSTOP, signal_daemon, continue_daemon},
    {"kill daemon", NODE, 2, SIGKILL, signal_daemon, NULL},
    {"stop and kill daemon", NODE, 2, SIGSTOP, signal_daemon, kill_daemon},
    {"restart daemon", NODE, 3, SIGTERM, signal_daemon, NULL},
    {"keep daemon away", NODE, 1, SIGKILL, keep_daemon_away, let_daemon_back},
    {"wipe node", NODE, 1, SIGKILL, wipe_node, NULL},
    {"cut link", LINK, 8, CUT_BOTH_WAYS, cut_link, heal_link},
    {"cut link one way", LINK, 4, CUT_ONE_WAY, cut_link, heal_link},
    {"reset link", LINK, 6, CUT_RESET, cut_link, heal_link},
    {"stall and reset link", LINK, 10, CUT_ONE_WAY, cut_link, reset_and_heal_link},
    {"cut fabric", LINK, 3, CUT_FABRIC, cut_link, heal_link},
};

static struct fault faults[SCOPES][MOST_CLIENTS];
static unsigned made[COUNT_OF(KINDS)], made_long;
static struct {
    uint64_t random, kinds, victims, next_at;
    int faults_left, lasting_node;
} storm;

static uint64_t draw(uint64_t bound) {
    return random_below(&storm.random, bound);
}

void storm_begin(uint64_t seed, int count, int lasting_node) {
    enum { ALWAYS = 1 }; /* killing clients, so that a storm can always go on */
    storm.random = seed;
    storm.kinds = draw(UINT64_MAX) | ALWAYS;
    storm.victims = draw(UINT64_MAX) | UINT64_C(1) << draw(cast_size());
    storm.faults_left = count;
    storm.lasting_node = lasting_node;
}

static const struct kind *draw_kind(void) {
    const struct kind *chosen = NULL;
    for (size_t i = 0, total = 0; i < COUNT_OF(KINDS); i++)
        if (storm.kinds >> i & 1 && draw(total += KINDS[i].weight) < (uint64_t)KINDS[i].weight)
            chosen = &KINDS[i];
    return chosen;
}

static uint64_t draw_duration(const struct kind *kind) {
    if (!kind->mend)
        return 0;
    if (kind->make == keep_daemon_away && draw(LONG_ABSENCE_ODDS) == 0)
        return PAST_RESTART_PATIENCE_MS;
    return draw(5) ? 1 + draw(PEER_TIMEOUT_MS / 4)
                   : PEER_TIMEOUT_MS * 3 / 4 + draw(PEER_TIMEOUT_MS);
}

static bool is_spared(const struct kind *kind, int target) {
    if (kind->scope == CLIENT)
        return kind->detail == SIGKILL && !(storm.victims >> target & 1);
    return kind->scope == NODE && kind->mend != continue_daemon && target == storm.lasting_node;
}

static bool try_fault(void) {
    const struct kind *kind = draw_kind();
    int target = (int)draw(kind->scope == CLIENT ? cast_size() : NODES), other = target;
    if (kind->scope == LINK)
        other = (target + 1 + (int)draw(NODES - 1)) % NODES;
    /* The sum of its ends names a link among three nodes. */
    struct fault *place = &faults[kind->scope][kind->scope == LINK ? target + other : target];
    uint64_t duration = draw_duration(kind);
    struct fault fault = {kind, target, other, elapsed_ms() + duration};
    if (place->kind || is_spared(kind, target) || !kind->make(&fault))
        return false;
    journal("FAULT %s %d%c%c", kind->name, target, kind->scope == LINK ? '-' : ' ',
            kind->scope == LINK ? '0' + other : ' ');
    if (kind->mend)
        *place = fault;
    made[kind - KINDS]++;
    made_long += duration > PEER_TIMEOUT_MS;
    return true;
}

static bool mend_if_due(struct fault *fault) {
    if (fault->kind && elapsed_ms() >= fault->until) {
        fault->kind->mend(fault);
        journal("MENDED %s %d", fault->kind->name, fault->target);
        fault->kind = NULL;
    }
    return !fault->kind;
}

bool storm_advance(void) {
    if (storm.faults_left && elapsed_ms() >= storm.next_at && try_fault()) {
        storm.faults_left--;
        storm.next_at = elapsed_ms() + draw(LONGEST_GAP_MS);
    }
    bool over = !storm.faults_left;
    for (enum scope scope = 0; scope < SCOPES; scope++)
        for (int i = 0; i < MOST_CLIENTS; i++)
            over &= mend_if_due(&faults[scope][i]);
    return over;
}

void storms_print(void) {
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        printf("%s %s %u", i ? "," : " ", KINDS[i].name, made[i]);
    printf("; %u lasted past the time-out\n", made_long);
}
