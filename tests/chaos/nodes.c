#include "tests/chaos/nodes.h"

#include "tests/chaos/ledger.h"
#include "tests/chaos/network.h"
#include "tests/harness/manager.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <unistd.h>

static struct daemon daemons[NODES];
static struct {
    char directory[16], hold[24];
    off_t log_copied;
} nodes[NODES];

const struct daemon *node_daemon(int node) {
    return &daemons[node];
}

static void launch(int node) {
    struct daemon *daemon = &daemons[node];
    char timeout[16], notify[sizeof daemon->socket + sizeof ".notify"];
    snprintf(timeout, sizeof timeout, "%d", PEER_TIMEOUT_MS);
    snprintf(notify, sizeof notify, "%s.notify", daemon->socket);
    const char *arguments[] = {
        "slotcommd",         "--socket",    daemon->socket,
        "--key-file",        "../key",      "--listen",
        daemon->address,     "--small-ops", daemon->by_fabric ? "fabric" : "link",
        "--peer-timeout-ms", timeout,       NULL};
    if (daemon->managed) {
        unlink(daemon->socket);
        unlink(notify);
    }
    network_enter(node);
    REQUIRE(chdir(nodes[node].directory) == 0);
    daemon->program =
        daemon->managed ? manager_start(daemon->socket, arguments) : program_start(arguments);
    REQUIRE(chdir("..") == 0);
    network_enter(OUTSIDE);
    daemon->pid = daemon->program.pid;
    nodes[node].log_copied = 0;
    ledger->nodes[node].era += ledger->nodes[node].era % 2;
}

void nodes_start(bool by_fabric, bool one_by_hand) {
    char here[64];
    REQUIRE(getcwd(here, sizeof here));
    EXITS(0, "slotcomm", "keygen", "key");
    for (int node = 0; node < NODES; node++) {
        struct node_entry *entry = &ledger->nodes[node];
        struct daemon *daemon = &daemons[node];
        *daemon = daemon_at(here, (char[]){'s', '0' + node, '\0'});
        daemon->by_fabric = by_fabric;
        daemon->managed = !one_by_hand || node < NODES - 1;
        snprintf(entry->address, sizeof entry->address, NODE_HOST ":7117", node);
        memcpy(daemon->address, entry->address, sizeof entry->address);
        memcpy(entry->socket, daemon->socket, sizeof entry->socket);
        snprintf(nodes[node].directory, sizeof nodes[node].directory, "node%d", node);
        snprintf(nodes[node].hold, sizeof nodes[node].hold, "node%d/hold", node);
        REQUIRE(mkdir(nodes[node].directory, 0755) == 0);
        launch(node);
    }
    for (int node = 0; node < NODES; node++)
        if (strcmp(program_read_line(&daemons[node].program), "ready") != 0) {
            daemon_print_log(&daemons[node]);
            check_fail(HERE, "the daemon of node %d did not start", node);
        }
}

void nodes_stop(void) {
    CHECK(daemons_stop(daemons, NODES));
}

static pid_t first_child(pid_t parent) {
    char path[64], text[16] = "";
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", parent, parent);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    REQUIRE(file >= 0 && read(file, text, sizeof text - 1) >= 0);
    close(file);
    return (pid_t)strtol(text, NULL, 10);
}

/* The second look proves that the descriptor is the run's, and not a later holder's of its id. */
static bool signal_run(pid_t manager, int signal) {
    pid_t run = first_child(manager);
    int process = run ? pidfd_open(run, 0) : -1;
    if (process < 0)
        return false;
    bool sent = first_child(manager) == run && pidfd_send_signal(process, signal, NULL, 0) == 0;
    close(process);
    return sent;
}

static bool signal_own_child(int node, int signal) {
    if (signal == SIGKILL || signal == SIGTERM)
        ledger->nodes[node].era |= 1;
    return kill(daemons[node].pid, signal) == 0;
}

bool node_signal(int node, int signal) {
    const struct daemon *daemon = &daemons[node];
    return daemon->pid &&
           (daemon->managed ? signal_run(daemon->pid, signal) : signal_own_child(node, signal));
}

bool node_wipe(int node) {
    return daemons[node].pid && signal_own_child(node, SIGKILL);
}

void node_hold(int node, bool held) {
    REQUIRE((held ? mknod(nodes[node].hold, S_IFREG | 0644, 0) : unlink(nodes[node].hold)) == 0);
}

static void copy_log(int node) {
    char text[OUTPUT_SIZE];
    ssize_t size = pread(daemons[node].program.errors, text, sizeof text, nodes[node].log_copied);
    for (char *line = text, *end; size > 0 && (end = memchr(line, '\n', text + size - line));
         line = end + 1) {
        journal("node %d: %.*s", node, (int)(end - line), line);
        nodes[node].log_copied += end + 1 - line;
    }
}

void nodes_reap(pid_t child, int status) {
    for (int node = 0; node < NODES; node++) {
        struct daemon *daemon = &daemons[node];
        if (daemon->pid != child)
            continue;
        copy_log(node);
        if (ledger->nodes[node].era % 2 == 0 || run_crashed(status)) {
            daemon_print_log(daemon);
            check_fail(HERE, "the daemon of node %d ended with status %d", node, status);
        }
        fclose(daemon->program.output);
        close(daemon->program.errors);
        daemon->pid = 0;
    }
}

void nodes_tend(void) {
    for (int node = 0; node < NODES; node++) {
        if (daemons[node].pid)
            copy_log(node);
        else if (access(nodes[node].hold, F_OK) != 0)
            launch(node);
    }
}
