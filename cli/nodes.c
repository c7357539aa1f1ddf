#include "nodes.h"

#include "keygen.h"
#include "process.h"

#include <err.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <slotcomm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define DAEMON_NAME "slotcommd"

enum { STOP_MILLISECONDS = 10000 };

/* The daemon beside this program is of the same build, so it comes before any on PATH. */
static void find_daemon(char path[PATH_MAX]) {
    char self[PATH_MAX];
    if (realpath("/proc/self/exe", self)) {
        int directory_length = (int)(strrchr(self, '/') - self);
        snprintf(path, PATH_MAX, "%.*s/" DAEMON_NAME, directory_length, self);
        if (access(path, X_OK) == 0)
            return;
    }
    snprintf(path, PATH_MAX, DAEMON_NAME);
}

static bool launch(struct node *node, const struct job *job, char *key_file) {
    char program[PATH_MAX];
    find_daemon(program);
    char *arguments[] = {program,       "--socket",   node->socket, "--listen",
                         "127.0.0.1:0", "--key-file", key_file,     NULL};
    if (!job->networked)
        arguments[3] = NULL;

    int output[2];
    int log = open(node->log, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (log < 0 || pipe2(output, O_CLOEXEC) != 0) {
        warn("cannot start a private daemon");
        return false;
    }
    /* In a process group of its own, so that Ctrl-C does not take it from under the ranks. */
    node->pid = process_start(&(struct process_options){
        .arguments = arguments,
        .streams = {-1, output[1], log},
        .signal_mask = &job->signal_mask,
        .death_signal = SIGTERM,
    });
    node->output = output[0];
    close(output[1]);
    close(log);
    return node->pid > 0;
}

static bool await_ready(const struct node *node, int interruption) {
    struct pollfd events[] = {{.fd = node->output, .events = POLLIN},
                              {.fd = interruption, .events = POLLIN}};
    char line[16];
    return poll(events, 2, -1) > 0 && !events[1].revents &&
           read(node->output, line, sizeof line) > 0;
}

static char *ask_address(const struct node *node) {
    slotcomm_connect_options options = SLOTCOMM_CONNECT_OPTIONS(.socket = node->socket);
    slotcomm_session *session = NULL;
    slotcomm_table *status;
    char *address = NULL;
    if (slotcomm_connect(&options, &session) == 0 &&
        slotcomm_inspect(session, "status", &status) == 0) {
        for (size_t i = 0; i < status->column_count && !address; i++)
            if (strcmp(status->columns[i].name, "address") == 0)
                address = strdup(status->cells[i].text);
        slotcomm_table_free(status);
    } else {
        warnx("%s", slotcomm_last_error());
    }
    slotcomm_close(session);
    return address;
}

bool nodes_start(struct nodes *nodes, const struct job *job, int interruption) {
    if (job->node_count == 0)
        return true;
    nodes->all = calloc(job->node_count, sizeof *nodes->all);
    if (!nodes->all || mkdir(job->directory, 0700) != 0) {
        warn("cannot create %s", job->directory);
        return false;
    }
    char key_file[PATH_MAX];
    snprintf(key_file, sizeof key_file, "%s/key", job->directory);
    if (job->networked && !keygen_write(key_file))
        return false;

    for (; nodes->count < job->node_count; nodes->count++) {
        struct node *node = &nodes->all[nodes->count];
        snprintf(node->socket, sizeof node->socket, "%s/%d", job->directory, nodes->count);
        snprintf(node->log, sizeof node->log, "%s/%d.log", job->directory, nodes->count);
        if (!launch(node, job, key_file))
            return false;
    }
    for (int i = 0; i < nodes->count; i++)
        if (!await_ready(&nodes->all[i], interruption))
            return false;
    if (!job->networked)
        return true;
    nodes->rendezvous = ask_address(&nodes->all[0]);
    return nodes->rendezvous != NULL;
}

static void report(const struct nodes *nodes, int index, int wait_status) {
    char name[48];
    snprintf(name, sizeof name, "the private daemon of node %d", index);
    process_report(name, wait_status);

    FILE *log = fopen(nodes->all[index].log, "re");
    if (!log)
        return;
    for (char line[1024]; fgets(line, sizeof line, log);)
        fputs(line, stderr);
    fclose(log);
}

bool nodes_note_end(struct nodes *nodes, pid_t child, int wait_status) {
    for (int i = 0; i < nodes->count; i++) {
        if (nodes->all[i].pid == child) {
            nodes->all[i].pid = 0;
            report(nodes, i, wait_status);
            return true;
        }
    }
    return false;
}

static int await_end(const struct node *node) {
    struct pollfd hangup = {.fd = node->output};
    if (poll(&hangup, 1, STOP_MILLISECONDS) == 0)
        kill(node->pid, SIGKILL);
    int wait_status = 0;
    waitpid(node->pid, &wait_status, 0);
    return wait_status;
}

bool nodes_stop(struct nodes *nodes) {
    for (int i = 0; i < nodes->count; i++)
        if (nodes->all[i].pid != 0)
            kill(nodes->all[i].pid, SIGTERM);

    bool clean = true;
    for (int i = 0; i < nodes->count; i++) {
        int wait_status = nodes->all[i].pid != 0 ? await_end(&nodes->all[i]) : 0;
        /* One that is still starting dies of the signal itself. */
        if (wait_status != 0 && process_exit_status(wait_status) != EXIT_SIGNALLED + SIGTERM) {
            report(nodes, i, wait_status);
            clean = false;
        }
        close(nodes->all[i].output);
    }
    free(nodes->all);
    free(nodes->rendezvous);
    return clean;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void nodes_remove_files(const struct job *job) {
    if (job->node_count > 0)
        nftw(job->directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}
