/* The parent of a test's ranks and own daemons. It carries out the ranks' orders and judges how
 * everything ends. */
#include "tests/harness/stage.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TIME_LIMIT_SECONDS = 60 };

static struct stage *stage;

static _Noreturn void give_up(void) {
    for (int rank = 0; rank < stage->scenario.ranks; rank++) {
        const struct actor *actor = &stage->ranks[rank];
        if (actor->pidfd >= 0 && actor->latest_check.file)
            fprintf(stderr, "Rank %d %s %s:%d.\n", rank,
                    actor->finished ? "finished after" : "is at or after", actor->latest_check.file,
                    actor->latest_check.line);
    }
    for (int node = 0; node < stage->scenario.nodes; node++)
        if (stage->scenario.own_daemons && stage->daemons[node].pid > 0)
            daemon_print_log(&stage->daemons[node]);
    _exit(EXIT_FAILURE);
}

/* It interrupts a blocking system call, never stdio's work on stderr. */
static void run_out_of_time(int signal) {
    (void)signal;
    fprintf(stderr, "The test ran out of time.\n");
    give_up();
}

static void enter_directory(void) {
    snprintf(stage->directory, sizeof stage->directory, "%s/XXXXXX", run_directory());
    REQUIRE(mkdtemp(stage->directory) && chmod(stage->directory, 0755) == 0);
    REQUIRE(chdir(stage->directory) == 0);
}

static void provide_daemons(void) {
    const struct scenario *scenario = &stage->scenario;
    if (!scenario->own_daemons) {
        for (int node = 0; node < scenario->nodes; node++)
            stage->daemons[node] = shared_daemon(scenario, node);
        return;
    }
    static char key[128], foreign_key[128];
    snprintf(key, sizeof key, "%s/key", run_directory());
    snprintf(foreign_key, sizeof foreign_key, "%s/foreign-key", run_directory());
    for (int node = 0; node < scenario->nodes; node++) {
        struct daemon *daemon = &stage->daemons[node];
        *daemon = daemon_at(stage->directory, (char[]){'n', '0' + node, '\0'});
        daemon->by_fabric = scenario->by_fabric;
        daemon->managed = scenario->managed;
        daemon->key_file = scenario->nodes > 1 ? key : NULL;
    }
    if (scenario->foreign_key)
        stage->daemons[scenario->nodes - 1].key_file = foreign_key;
    daemons_start(stage->daemons, scenario->nodes);
}

static void start_ranks(void (*body)(void)) {
    int count = 0;
    for (int node = 0; node < stage->scenario.nodes; node++)
        for (int i = 0; i < stage->scenario.ranks_on[node]; i++)
            stage->ranks[count++].node = node;

    REQUIRE(pipe2(stage->orders, O_CLOEXEC) == 0);
    for (int rank = 0; rank < count; rank++) {
        REQUIRE(pipe2(stage->ranks[rank].answers, O_CLOEXEC) == 0);
        for (int sender = 0; sender < count; sender++)
            REQUIRE(pipe2(stage->ranks[rank].from[sender], O_CLOEXEC) == 0);
    }
    for (int rank = 0; rank < count; rank++) {
        pid_t pid = process_fork();
        if (pid == 0)
            rank_play(stage, rank, body);
        stage->ranks[rank].pid = pid;
        REQUIRE((stage->ranks[rank].pidfd = pidfd_open(pid, 0)) >= 0);
    }
}

static void answer(int rank) {
    REQUIRE(write(stage->ranks[rank].answers[1], "", 1) == 1);
}

static void reap_rank(int rank, int expected_status) {
    struct actor *actor = &stage->ranks[rank];
    int status = process_wait(actor->pid);
    close(actor->pidfd);
    actor->pidfd = -1;
    if (status != expected_status || !actor->finished) {
        fprintf(stderr, "Rank %d ended with status %d.\n", rank, status);
        give_up();
    }
}

static void obey_for_rank(enum verb verb, int rank) {
    struct actor *actor = &stage->ranks[rank];
    REQUIRE(rank < stage->scenario.ranks && actor->pidfd >= 0);
    if (verb == STOP_RANK) {
        process_stop(actor->pid);
    } else if (verb == CONTINUE_RANK) {
        kill(actor->pid, SIGCONT);
    } else {
        kill(actor->pid, SIGKILL);
        actor->finished = true;
        reap_rank(rank, SIGNALLED + SIGKILL);
    }
}

static void obey_for_daemon(enum verb verb, struct daemon *daemon) {
    REQUIRE(stage->scenario.own_daemons && (daemon->pid == 0) == (verb == RESTART_DAEMON));
    if (verb == STOP_DAEMON)
        process_stop(daemon->pid);
    else if (verb == CONTINUE_DAEMON)
        kill(daemon->pid, SIGCONT);
    else if (verb == KILL_DAEMON)
        daemon_kill(daemon);
    else
        daemons_start(daemon, 1);
}

static void note_arrival(void) {
    static int arrived;
    if (++arrived < stage->scenario.ranks)
        return;
    arrived = 0;
    for (int rank = 0; rank < stage->scenario.ranks; rank++)
        answer(rank);
}

static void obey_next_order(void) {
    struct order order;
    REQUIRE(read(stage->orders[0], &order, sizeof order) == sizeof order);
    if (order.verb == MEET) {
        note_arrival();
        return;
    }
    if (order.verb == FINISH) {
        stage->ranks[order.sender].finished = true;
        return;
    }
    if (order.verb <= CONTINUE_RANK)
        obey_for_rank(order.verb, order.target);
    else
        obey_for_daemon(order.verb, &stage->daemons[order.target]);
    answer(order.sender);
}

static bool all_finished(void) {
    for (int rank = 0; rank < stage->scenario.ranks; rank++)
        if (!stage->ranks[rank].finished)
            return false;
    return true;
}

static void serve_ranks(void) {
    int count = stage->scenario.ranks;
    while (!all_finished()) {
        struct pollfd events[MOST_RANKS + 1];
        for (int rank = 0; rank < count; rank++)
            events[rank] = (struct pollfd){.fd = stage->ranks[rank].pidfd, .events = POLLIN};
        events[count] = (struct pollfd){.fd = stage->orders[0], .events = POLLIN};
        REQUIRE(poll(events, count + 1, -1) > 0);
        for (int rank = 0; rank < count; rank++)
            if (events[rank].revents)
                reap_rank(rank, EXIT_SUCCESS);
        if (events[count].revents)
            obey_next_order();
    }
}

static void dismiss_ranks(void) {
    for (int node = 0; node < stage->scenario.nodes; node++)
        if (stage->scenario.own_daemons && stage->daemons[node].pid > 0)
            kill(stage->daemons[node].pid, SIGCONT);
    for (int rank = 0; rank < stage->scenario.ranks; rank++)
        answer(rank);
    for (int rank = 0; rank < stage->scenario.ranks; rank++)
        if (stage->ranks[rank].pidfd >= 0)
            reap_rank(rank, EXIT_SUCCESS);
}

static void dismiss_daemons(void) {
    if (stage->scenario.own_daemons)
        CHECK(daemons_stop(stage->daemons, stage->scenario.nodes));
    else
        for (int node = 0; node < stage->scenario.nodes; node++)
            daemon_identify(&stage->daemons[node]);
}

void direct(const struct scenario *scenario, void (*body)(void)) {
    stage = mmap(NULL, sizeof *stage, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(stage != MAP_FAILED && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    stage->scenario = *scenario;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = run_out_of_time}, NULL);
    alarm(TIME_LIMIT_SECONDS * strtoul(getenv("SLOTCOMM_TEST_SLOWNESS") ?: "1", NULL, 10));

    enter_directory();
    provide_daemons();
    start_ranks(body);
    serve_ranks();
    dismiss_ranks();
    dismiss_daemons();
    while (wait(NULL) > 0) /* an orphan that lives on runs the test out of time */
        continue;
    _exit(EXIT_SUCCESS);
}
