/* Hundreds of clients and daemons that come and are killed. */
#include "tests/harness.h"
#include "tests/harness/footprint.h"

#include <signal.h>
#include <unistd.h>

#define LARGEST (4 * MIB)

static void kill_child(pid_t child) {
    kill(child, SIGKILL);
    CHECK_EQUAL(process_wait(child), SIGNALLED + SIGKILL);
}

static int copy_both_ways(slotcomm_slot *far, slotcomm_slot *own, size_t size) {
    return flushed(slotcomm_memcpy(far, 0, own, 0, size) ?: slotcomm_memcpy(own, 0, far, 0, size));
}

/* The writer tells this rank of its own slot, and goes on as long as it can. */
static pid_t start_writer(const struct daemon *daemon, slotcomm_token target, size_t size) {
    pid_t writer = process_fork();
    if (writer)
        return writer;
    me.session = daemon_connect(daemon);
    slotcomm_slot *far = imported(target), *own = new_slot(size);
    slotcomm_token token = token_of(own, SLOTCOMM_READ_WRITE);
    tell(me.rank, &token, sizeof token);
    while (copy_both_ways(far, own, size) == 0)
        continue;
    for (;;)
        pause();
}

/* With `doomed`, the writer's daemon is killed before it, under this rank's transfers too. */
static void kill_amid_transfers(slotcomm_token token, slotcomm_slot *target, slotcomm_slot *own,
                                struct daemon *doomed, uint64_t *random) {
    uint64_t before = received_count(target);
    size_t size = (size_t)1 << random_below(random, 23);
    pid_t writer = start_writer(doomed ?: daemon_of(me.node), token, size);
    hear(me.rank, &token, sizeof token);
    slotcomm_slot *theirs = imported(token);
    EVENTUALLY(received_count(target) >= before + *random % 3);
    OK(slotcomm_memcpy(theirs, 0, own, 0, size));
    usleep(random_below(random, 500));
    if (doomed)
        daemon_kill(doomed);
    kill_child(writer);
    SOON_FAILS(copy_both_ways(theirs, own, size), doomed ? SLOTCOMM_ENODE : SLOTCOMM_EDEAD, "");
    (void)slotcomm_release(theirs);
}

/* Daemons are slow to start, so they do it side by side, and only every tenth victim is one. */
static void kill_clients_and_daemons(slotcomm_token token) {
    enum { KILLS = 200, PEERS = KILLS / 10 };
    struct daemon peers[PEERS];
    slotcomm_slot *target = imported(token), *own = new_slot(LARGEST);
    uint64_t random = 1;
    for (int i = 0; i < PEERS; i++) {
        peers[i] = daemon_at(me.directory, (char[]){'p', (char)('a' + i), '\0'});
        peers[i].key_file = daemon_of(0)->key_file;
        peers[i].by_fabric = daemon_of(0)->by_fabric;
    }
    if (me.node_count > 1)
        daemons_start(peers, PEERS);
    for (int round = 0; round < KILLS; round++)
        kill_amid_transfers(token, target, own,
                            me.node_count > 1 && round % 10 == 0 ? &peers[round / 10] : NULL,
                            &random);
}

BEHAVIOUR(churn, 200_kills_amid_transfers_leave_nothing_in_the_daemons, .ranks = 2,
          .own_daemons = true) {
    slotcomm_token token = share_token(1, new_slot(LARGEST), SLOTCOMM_READ_WRITE);
    slotcomm_slot *target = imported(token), *own = new_slot(LARGEST);
    /* Whatever the daemons set up only on demand is set up before the count. */
    OK(copy_both_ways(target, own, LARGEST));
    meet();
    struct footprint before = footprint_take();
    meet();
    if (me.rank == 0) {
        slotcomm_session *lasting = me.session;
        me.session = daemon_connect(daemon_of(0));
        kill_clients_and_daemons(token);
        slotcomm_close(me.session);
        me.session = lasting;
    }
    meet();
    footprint_await(before);
    OK(copy_both_ways(target, own, LARGEST));
    OK(slotcomm_fence(me.group, 0));
}

static slotcomm_group *join_as(int rank) {
    slotcomm_join_options options =
        SLOTCOMM_JOIN_OPTIONS(.name = "phoenix", .rank = rank, .size = 2);
    slotcomm_group *group;
    OK(slotcomm_join(me.session, &options, &group));
    return group;
}

static pid_t start_life(uint64_t life) {
    pid_t child = process_fork();
    if (child)
        return child;
    me.session = daemon_connect(daemon_of(me.node_count - 1));
    slotcomm_slot *slot = new_slot(8);
    slotcomm_publish_options options = SLOTCOMM_PUBLISH_OPTIONS(.replace = true);
    write_word(slot, 0, life);
    OK(slotcomm_publish(slot, "phoenix", &options));
    for (slotcomm_group *group = join_as(1);;)
        OK(slotcomm_barrier(group));
}

/* Each life has the group's name and the slot's name of the one before, and starts before that has
 * been cleared away. */
static void live_500_times(void) {
    char name[128];
    snprintf(name, sizeof name, "%s%sphoenix", daemon_of(me.node_count - 1)->address,
             me.node_count > 1 ? "/" : "");
    pid_t child = start_life(0);
    slotcomm_group *group = join_as(0);
    for (uint64_t life = 1; life <= 500; life++) {
        pid_t old_child = child;
        slotcomm_group *old_group = group;
        kill(old_child, SIGKILL);
        child = start_life(life);
        group = join_as(0);
        SOON_FAILS(slotcomm_barrier(old_group), SLOTCOMM_EDEAD, "rank 1");
        kill_child(old_child);
        OK(slotcomm_leave(old_group));

        slotcomm_slot *slot;
        OK(slotcomm_open(me.session, name, NULL, &slot));
        CHECK_EQUAL(read_word(slot, 0), life);
        OK(slotcomm_release(slot));
        OK(slotcomm_barrier(group));
    }
    kill_child(child);
}

SCENARIO_OF(churn, 500_restarts_under_one_name_on_one_node, live_500_times, .own_daemons = true)
ACROSS_NODES_OF(churn, 500_restarts_under_one_name, live_500_times, .ranks_on = {1, 0}, .nodes = 2,
                .own_daemons = true)
