/* Ranks and daemons in namespaces, as containers give them. */
#include "tests/harness/isolation.h"
#include "tests/harness/settings.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static void allocate_beside_a_small_shm(void) {
    isolate(0);
    cover("/dev/shm", "size=64m");
    struct daemon daemon = configured_daemon("socket", "max-user-bytes = 1E\nmax-node-bytes = 1E");
    close_session();
    me.session = daemon_connect(&daemon);
    CHECK(pattern_holds(bytes_of(patterned_slot(256 * MIB, 1)), 256 * MIB, 1));

    /* No quota stands in the way here. */
    size_t too_much = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize() + 1;
    for (int lazy = 0; lazy <= 1; lazy++)
        FAILS_SAYING(slotcomm_alloc(me.session, too_much,
                                    &(slotcomm_slot_options)SLOTCOMM_SLOT_OPTIONS(.lazy = lazy),
                                    &(slotcomm_slot *){0}),
                     SLOTCOMM_ENOMEM, "are available");
    close_session();
    CHECK(daemons_stop(&daemon, 1));
}

ISOLATED_OF(container, a_slot_needs_no_dev_shm_but_must_fit_the_node, allocate_beside_a_small_shm,
            .unjoined = true)

static void hold_sessions(const struct daemon *daemon, int count) {
    for (int i = 0; i < count; i++) {
        char name[32];
        me.session = daemon_connect(daemon);
        snprintf(name, sizeof name, "%d-%d", getpid(), i);
        OK(slotcomm_publish(new_slot(i ? 8 : 2 * MIB), name, NULL));
        if (i % 10 == 0)
            OK(slotcomm_join(me.session, NULL, &me.group));
    }
    notify(0);
    for (;;)
        pause();
}

/* The daemon has the only folders that anybody can write to itself and its clients. */
static void crowd_and_kill(void) {
    enum { PROCESSES = 50, SESSIONS = 1000 };
    pid_t clients[PROCESSES];
    char folders[][16] = {"/dev/shm", "/run", "/var/tmp"};
    isolate(CLONE_NEWIPC);
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        cover(folders[i], NULL);
    setenv("TMPDIR", "/var/tmp", true);
    setenv("XDG_RUNTIME_DIR", "/run", true);
    struct daemon daemon = daemon_at("/run", "socket");
    daemons_start(&daemon, 1);
    close_session();
    me.session = daemon_connect(&daemon);
    for (int i = 0; i < PROCESSES; i++) {
        if (!(clients[i] = process_fork()))
            hold_sessions(&daemon, SESSIONS / PROCESSES);
        await(0);
    }
    EVENTUALLY(status_number("sessions") == 1 + SESSIONS);
    for (int i = 0; i < PROCESSES; i++) {
        if (i == PROCESSES / 2) {
            EVENTUALLY(status_number("sessions") == 1 + SESSIONS / 2);
            daemon_kill(&daemon);
        }
        kill(clients[i], SIGKILL);
        process_wait(clients[i]);
    }
#define LEFT() EXITS(0, "find", folders[0], folders[1], folders[2], ".", "-mindepth", "1").output
    CHECK_TEXT(LEFT(), "/run/socket\n");
    daemons_start(&daemon, 1);
    CHECK(daemons_stop(&daemon, 1));
    CHECK_TEXT(LEFT(), "");
    CHECK_TEXT(EXITS(0, "sed", "1d", "/proc/sysvipc/shm").output, "");
}

ISOLATED_OF(container, 1000_sessions_and_a_killed_daemon_leave_no_file, crowd_and_kill,
            .unjoined = true)

static void deny_other_processes_memory(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                  &(struct sock_fprog){COUNT_OF(rules), rules}) == 0);
    CHECK(process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) < 0 && errno == EPERM);
}

/* Of the test's files, only the socket stays in sight. */
static void enter_container(void) {
    isolate(0);
    cover("/dev/shm", NULL);
    cover("/run", NULL);
    file_write("/run/socket", "", 0);
    REQUIRE(mount(daemon_of(me.node)->socket, "/run/socket", NULL, MS_BIND, NULL) == 0);
    REQUIRE(mount("proc", "/proc", "proc", 0, NULL) == 0 && chdir("/") == 0);
    cover("/tmp", NULL);
    setenv("SLOTCOMM_SOCKET", "/run/socket", true);
    deny_other_processes_memory();
}

static void use_everything(void) {
    size_t size = 2 * MIB;
    int next = (me.rank + 1) % me.size, previous = (me.rank + me.last) % me.size, ones = 1;
    char *data = pattern_new(size, me.rank), *received = calloc(size, 1);
    slotcomm_offer offer = {.key = me.rank};
    OK(slotcomm_send_receive(me.group, 0, next, data, size, previous, received, size, NULL));
    CHECK(pattern_holds(received, size, previous));
    OK(slotcomm_adopt(me.session, data, size, &offer.slot));
    OK(slotcomm_exchange(me.group, 0, &offer, 1));
    OK(flushed(slotcomm_get(received, looked_up(0, next), 0, size)));
    CHECK(pattern_holds(received, size, next));

    slotcomm_slot *own = exchange_new_slots(1, size), *first = looked_up(1, 0);
    OK(slotcomm_put(looked_up(1, next), 0, data, size));
    OK(slotcomm_fence(me.group, 1));
    CHECK(pattern_holds(bytes_of(own), size, previous));
    OK(slotcomm_allreduce(me.group, SLOTCOMM_IN_PLACE, &ones, 1, SLOTCOMM_INT32, SLOTCOMM_SUM));
    CHECK_EQUAL(ones, me.size);

    bool inherited;
    if (me.rank == me.last)
        OK(slotcomm_lock(first, SLOTCOMM_WHOLE_SLOT, SLOTCOMM_EXCLUSIVE, NULL));
    meet();
    if (me.rank == me.last)
        return;
    FAILS_SAYING(slotcomm_barrier(me.group), SLOTCOMM_EDEAD, name_of(me.last));
    if (me.rank == 0) {
        OK(slotcomm_lock(first, SLOTCOMM_WHOLE_SLOT, SLOTCOMM_EXCLUSIVE, &inherited));
        CHECK(inherited);
    }
}

/* Every rank is process 1 of its namespace, and ends without closing its session. */
static void work_in_containers(void) {
    close_session();
    pid_t outer = process_fork();
    if (outer) {
        CHECK_EQUAL(process_wait(outer), 0);
        return;
    }
    isolate(CLONE_NEWPID | CLONE_NEWIPC);
    pid_t inner = fork();
    if (inner)
        _exit(process_wait(inner));
    CHECK_EQUAL(getpid(), 1);
    enter_container();
    OK(slotcomm_connect(NULL, &me.session));
    OK(slotcomm_join(me.session, NULL, &me.group));
    use_everything();
    if (me.rank == 0)
        notify(1);
    else if (me.rank == 1)
        await(0);
    _exit(EXIT_SUCCESS);
}

ISOLATED_OF(container, ranks_share_only_the_socket_on_one_node, work_in_containers, .ranks = 3,
            .unjoined = true)
ISOLATED_OF(container, ranks_share_only_the_socket_across_nodes, work_in_containers, .ranks = 3,
            .nodes = 2, .unjoined = true)

#define SHELL(commands) EXITS(0, "sh", "-ec", commands)

static struct daemon wildcard_daemon(const char *name) {
    return configured_daemon(name, "key-file = key\nlisten = 0.0.0.0\nprovider = tcp\n");
}

/* As on two hosts with Docker, each bridge comes first and has the same address. The first has no
 * default route, and on the second a container runs. */
static void listen_beside_a_bridge(void) {
    isolate(CLONE_NEWNET);
    SHELL("ip link set lo up; ip link add docker0 type bridge;"
          "ip address add 172.17.0.1/16 dev docker0; ip link set docker0 up");
    pid_t host = getpid();
    char command[128];
    if (me.rank == 1) {
        tell(0, &host, sizeof host);
        await(0);
        SHELL("ip link add inner type veth peer name outer; ip link set outer master docker0 up;"
              "ip link set inner up; ip address add 10.9.0.2/24 dev eth0; ip link set eth0 up;"
              "ip route add default via 10.9.0.1");
    } else {
        EXITS(0, "slotcomm", "keygen", "key");
        hear(1, &host, sizeof host);
        snprintf(command, sizeof command, "ip link add eth0 type veth peer name eth0 netns %d",
                 host);
        SHELL(command);
        SHELL("ip address add 10.9.0.1/24 dev eth0; ip link set eth0 up");
        notify(1);
    }
    meet();
    EVENTUALLY(strstr(SHELL("ip link show eth0").output, "state UP"));
    if (me.rank == 1) /* they share one file of settings */
        await(0);
    struct daemon daemon = wildcard_daemon(me.rank ? "second" : "first");
    if (me.rank == 0)
        notify(1);
    CHECK_TEXT(daemon.address, me.rank ? "10.9.0.2:7117" : "10.9.0.1:7117");
    close_session();
    me.session = daemon_connect(&daemon);
    slotcomm_slot *slot = share_pattern(1, MIB, 1, SLOTCOMM_READ), *copy = new_slot(MIB);
    OK(flushed(slotcomm_memcpy(copy, 0, slot, 0, MIB)));
    CHECK(pattern_holds(bytes_of(copy), MIB, 1));

    /* One has no route, and the other lies behind the bridge, where nobody answers. */
    static const char *const UNREACHABLE[] = {"10.200.0.1", "172.17.0.9"};
    for (size_t i = 0; i < COUNT_OF(UNREACHABLE) && me.rank == 0; i++) {
        snprintf(command, sizeof command, "%s/name", UNREACHABLE[i]);
        FAILS_SAYING(slotcomm_open(me.session, command, NULL, &slot), SLOTCOMM_ENODE,
                     UNREACHABLE[i]);
    }
    meet();
    close_session();
    CHECK(daemons_stop(&daemon, 1));
}

ISOLATED_OF(container, peers_get_an_address_that_works_beside_a_dead_end_bridge,
            listen_beside_a_bridge, .ranks = 2, .unjoined = true)
