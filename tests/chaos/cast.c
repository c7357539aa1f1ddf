#include "tests/chaos/cast.h"

#include "tests/chaos/client.h"
#include "tests/harness/program.h"

#include <signal.h>

enum { OTHER_USER = 65534 };

static struct player {
    struct part part;
    pid_t pid;
    bool killed;
} players[MOST_CLIENTS];
static int count;
static uint64_t seeds;

static void add(const struct role *role, int node, uid_t user) {
    REQUIRE(count < MOST_CLIENTS);
    players[count].part = (struct part){role, count, node, user};
    count++;
}

void cast_choose(int members, uint64_t seed) {
    seeds = seed;
    ledger->member_count = members;
    for (int rank = 0; rank < members; rank++)
        add(&MEMBER, rank * NODES / members, 0);
    for (int node = 0; node < NODES; node++) {
        add(&HOST, node, 0);
        add(&VISITOR, node, 0);
    }
    add(&VISITOR, 0, OTHER_USER);
}

int cast_size(void) {
    return count;
}

bool cast_signal(int number, int signal) {
    struct player *player = &players[number];
    if (!player->pid || player->killed)
        return false;
    if (signal == SIGKILL) {
        ledger->clients[number].pid = 0;
        player->killed = true;
    }
    return kill(player->pid, signal) == 0;
}

void cast_reap(pid_t child, int status) {
    for (struct player *player = players; player < players + count; player++) {
        if (player->pid != child)
            continue;
        if (!(player->killed && status == SIGNALLED + SIGKILL) &&
            !(ledger->dismissed && status == EXIT_SUCCESS))
            check_fail(HERE, "client %d, a %s on node %d, ended with status %d",
                       player->part.number, player->part.role->name, player->part.node, status);
        ledger->clients[player->part.number].pid = player->pid = 0;
    }
}

static void start(struct player *player) {
    struct client_entry *entry = &ledger->clients[player->part.number];
    uint64_t seed = random_below(&seeds, UINT64_MAX);
    entry->joining = player->killed = false;
    if ((player->pid = process_fork()) == 0)
        client_play(player->part, seed);
    entry->pid = player->pid;
}

void cast_tend(void) {
    for (int number = 0; number < count; number++) {
        if (ledger->dismissed && ledger->clients[number].joining)
            cast_signal(number, SIGKILL);
        else if (!ledger->dismissed && !players[number].pid)
            start(&players[number]);
    }
}

bool cast_is_sound(void) {
    for (int number = 0; number < count; number++)
        if (ledger->clients[number].sound_in != ledger->calm)
            return false;
    return true;
}

bool cast_is_gone(void) {
    for (int number = 0; number < count; number++)
        if (players[number].pid)
            return false;
    return true;
}

void cast_print(void) {
    for (const struct player *player = players; player < players + count; player++) {
        const struct client_entry *entry = &ledger->clients[player->part.number];
        if (player->pid && entry->latest_call.file)
            fprintf(stderr, "Client %d, a %s on node %d (process %d), %s %s:%d.\n",
                    player->part.number, player->part.role->name, player->part.node, player->pid,
                    entry->sound_in == ledger->calm ? "was sound, and is at" : "is at",
                    entry->latest_call.file, entry->latest_call.line);
    }
}
