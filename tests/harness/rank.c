#include "tests/harness/rank.h"

#include "tests/harness/stage.h"

#include <grp.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

enum { MOST_THREADS = 64 };

struct me me;
static struct stage *stage;

static void read_all(int pipe, void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t length = read(pipe, (char *)data + done, size - done);
        REQUIRE(length > 0);
        done += length;
    }
}

void tell(int rank, const void *data, size_t size) {
    REQUIRE(write(stage->ranks[rank].from[me.rank][1], data, size) == (ssize_t)size);
}

void hear(int rank, void *data, size_t size) {
    read_all(stage->ranks[me.rank].from[rank][0], data, size);
}

void notify(int rank) {
    tell(rank, "", 1);
}

void await(int rank) {
    hear(rank, &(char){0}, 1);
}

bool is_asleep(int rank) {
    return stage->ranks[rank].pid > 0 && process_state(stage->ranks[rank].pid) == 'S';
}

void await_asleep(int rank) {
    await(rank);
    EVENTUALLY(is_asleep(rank));
}

static void order(enum verb verb, int target) {
    struct order order = {.verb = verb, .target = target, .sender = me.rank};
    REQUIRE(write(stage->orders[1], &order, sizeof order) == sizeof order);
    read_all(stage->ranks[me.rank].answers[0], &(char){0}, 1);
}

void meet(void) {
    order(MEET, me.rank);
}

void kill_rank(int rank) {
    order(KILL_RANK, rank);
}

void stop_rank(int rank) {
    order(STOP_RANK, rank);
}

void continue_rank(int rank) {
    order(CONTINUE_RANK, rank);
}

void kill_daemon(int node) {
    order(KILL_DAEMON, node);
}

void stop_daemon(int node) {
    order(STOP_DAEMON, node);
}

void continue_daemon(int node) {
    order(CONTINUE_DAEMON, node);
}

void restart_daemon(int node) {
    order(RESTART_DAEMON, node);
}

const struct daemon *daemon_of(int node) {
    return &stage->daemons[node];
}

int node_of(int rank) {
    return stage->ranks[rank].node;
}

const char *name_of(int rank) {
    static _Thread_local char name[32];
    snprintf(name, sizeof name, "rank %d", rank);
    return name;
}

void leave_group(void) {
    OK(slotcomm_leave(me.group));
    me.group = NULL;
}

void close_session(void) {
    slotcomm_close(me.session);
    me.session = NULL;
    me.group = NULL;
}

void become_user(uid_t user) {
    close_session();
    REQUIRE(setgroups(0, NULL) == 0 && setgid(user) == 0 && setuid(user) == 0);
    /* A change of user clears both, and a process that the user had started would have them. */
    REQUIRE(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0);
    OK(slotcomm_connect(NULL, &me.session));
}

struct thread {
    pthread_t id;
    int number;
    void (*function)(int thread, void *argument);
    void *argument;
};

static void *run_thread(void *argument) {
    const struct thread *thread = argument;
    thread->function(thread->number, thread->argument);
    return NULL;
}

void in_threads(int count, void (*function)(int thread, void *argument), void *argument) {
    struct thread threads[MOST_THREADS];
    REQUIRE(count <= MOST_THREADS);
    for (int i = 0; i < count; i++) {
        threads[i] = (struct thread){.number = i, .function = function, .argument = argument};
        REQUIRE(pthread_create(&threads[i].id, NULL, run_thread, &threads[i]) == 0);
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i].id, NULL);
}

/* As a launcher would set it. */
static void set_environment(void) {
    char rank[16], size[16];
    snprintf(rank, sizeof rank, "%d", me.rank);
    snprintf(size, sizeof size, "%d", me.size);
    setenv("SLOTCOMM_RANK", rank, true);
    setenv("SLOTCOMM_SIZE", size, true);
    setenv("SLOTCOMM_GROUP", me.group_name, true);
    setenv("SLOTCOMM_SOCKET", daemon_of(me.node)->socket, true);
    if (me.node_count > 1)
        setenv("SLOTCOMM_RENDEZVOUS", daemon_of(0)->address, true);
}

void rank_play(struct stage *shared, int rank, void (*body)(void)) {
    stage = shared;
    signal(SIGALRM, SIG_DFL);
    check_as_rank(rank, &stage->ranks[rank].latest_check);
    me = (struct me){
        .rank = rank,
        .size = stage->scenario.ranks,
        .last = stage->scenario.ranks - 1,
        .node = node_of(rank),
        .node_count = stage->scenario.nodes,
        .group_name = strrchr(stage->directory, '/') + 1,
        .directory = stage->directory,
    };
    set_environment();

    OK(slotcomm_connect(NULL, &me.session));
    if (!stage->scenario.unjoined)
        OK(slotcomm_join(me.session, NULL, &me.group));
    meet();
    body();
    order(FINISH, rank);
    close_session();
#ifdef __SANITIZE_ADDRESS__
    __lsan_do_leak_check();
#endif
    _exit(EXIT_SUCCESS);
}

static int witness;

static void on_fault(int number) {
    (void)number;
    notify(witness);
    for (;;)
        pause();
}

void hang_at_fault(int rank) {
    witness = rank;
    REQUIRE(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, NULL) == 0);
}
