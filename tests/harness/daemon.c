#include "tests/harness/daemon.h"

#include "tests/harness/manager.h"
#include "tests/harness/slots.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

struct daemon daemon_at(const char *directory, const char *name) {
    struct daemon daemon = {0};
    REQUIRE(snprintf(daemon.socket, sizeof daemon.socket, "%s/%s", directory, name) <
            (int)sizeof daemon.socket);
    return daemon;
}

const char *daemon_host(void) {
    return getenv("SLOTCOMM_TEST_HOST") ?: "127.0.0.1";
}

bool daemons_use_adapter(void) {
    return strstr(getenv("SLOTCOMM_TEST_PROVIDER") ?: "", "verbs");
}

static void launch(struct daemon *daemon) {
    if (daemon->key_file && !*daemon->address)
        snprintf(daemon->address, sizeof daemon->address, "%s:0", daemon_host());
    const char *arguments[] = {"slotcommd",
                               "--socket",
                               daemon->socket,
                               daemon->key_file ? "--key-file" : NULL,
                               daemon->key_file,
                               "--listen",
                               daemon->address,
                               "--small-ops",
                               daemon->by_fabric ? "fabric" : "link",
                               NULL};
    daemon->program =
        daemon->managed ? manager_start(daemon->socket, arguments) : program_start(arguments);
}

void daemons_start(struct daemon *daemons, int count) {
    for (int i = 0; i < count; i++)
        launch(&daemons[i]);
    for (int i = 0; i < count; i++) {
        if (strcmp(program_read_line(&daemons[i].program), "ready") != 0) {
            daemon_print_log(&daemons[i]);
            check_fail(HERE, "the daemon did not say that it is ready");
        }
        daemon_identify(&daemons[i]);
        if (daemons[i].managed)
            daemons[i].pid = daemons[i].program.pid;
    }
}

slotcomm_session *daemon_connect(const struct daemon *daemon) {
    slotcomm_connect_options options = SLOTCOMM_CONNECT_OPTIONS(.socket = daemon->socket);
    slotcomm_session *session;
    OK(slotcomm_connect(&options, &session));
    return session;
}

void daemon_identify(struct daemon *daemon) {
    slotcomm_session *session = daemon_connect(daemon);
    slotcomm_table *status;
    OK(slotcomm_inspect(session, "status", &status));
    daemon->pid = (pid_t)cell_of(status, 0, "pid")->number;
    snprintf(daemon->address, sizeof daemon->address, "%s", cell_of(status, 0, "address")->text);
    const char *provider = getenv("SLOTCOMM_TEST_PROVIDER");
    if (provider && daemon->key_file)
        CHECK_TEXT(cell_of(status, 0, "provider")->text, provider);
    slotcomm_table_free(status);
    slotcomm_close(session);
}

void daemon_print_log(const struct daemon *daemon) {
    char log[OUTPUT_SIZE];
    read_tail(daemon->program.errors, log);
    fprintf(stderr, "The log of the daemon at %s:\n%s", daemon->socket, log);
}

static bool ended_as(struct daemon *daemon, int status) {
    struct outcome outcome = program_finish(daemon->program);
    daemon->pid = 0;
    if (outcome.status != status)
        fprintf(stderr, "The daemon at %s ended with status %d. Its log:\n%s", daemon->socket,
                outcome.status, outcome.errors);
    return outcome.status == status;
}

void daemon_kill(struct daemon *daemon) {
    REQUIRE(daemon->pid > 0 && kill(daemon->pid, SIGKILL) == 0);
    CHECK(ended_as(daemon, SIGNALLED + SIGKILL));
}

bool daemons_stop(struct daemon *daemons, int count) {
    for (int i = 0; i < count; i++)
        if (daemons[i].pid > 0)
            kill(daemons[i].pid, SIGTERM);
    bool clean = true;
    for (int i = 0; i < count; i++)
        if (daemons[i].pid > 0)
            clean &= ended_as(&daemons[i], EXIT_SUCCESS);
    return clean;
}
