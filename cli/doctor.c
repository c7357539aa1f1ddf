/* slotcomm doctor: the daemon's own checks, and whether it and other nodes can be reached. */
#include "command.h"
#include "query.h"
#include "render.h"

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <netdb.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 2, COLUMN_COUNT = 3 };

static slotcomm_column columns[COLUMN_COUNT] = {
    {"check", SLOTCOMM_CELL_TEXT}, {"result", SLOTCOMM_CELL_TEXT}, {"finding", SLOTCOMM_CELL_TEXT}};
static slotcomm_table findings = {.column_count = COLUMN_COUNT, .columns = columns};
static bool failed;

__attribute__((format(printf, 3, 4))) static void report(const char *check, const char *result,
                                                         const char *format, ...) {
    char *finding;
    va_list arguments;
    va_start(arguments, format);
    findings.cells =
        reallocarray(findings.cells, findings.row_count + 1, COLUMN_COUNT * sizeof(slotcomm_cell));
    if (!findings.cells || vasprintf(&finding, format, arguments) < 0)
        err(EXIT_FAILURE, "cannot keep the findings");
    va_end(arguments);
    const char *texts[COLUMN_COUNT] = {strdup(check), strdup(result), finding};
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        findings.cells[findings.row_count * COLUMN_COUNT + i] = (slotcomm_cell){texts[i], 0};
    findings.row_count++;
    failed |= strcmp(result, "failed") == 0;
}

static void check_daemon(slotcomm_session *session) {
    slotcomm_table *status = query_table(session, "status");
    const char *version = query_cell(status, 0, "version")->text;
    if (strcmp(version, SLOTCOMM_VERSION) == 0)
        report("daemon", "ok", "%s at %s", version, query_cell(status, 0, "socket")->text);
    else
        report("daemon", "warning", "it is %s and this command %s; restart or upgrade it", version,
               SLOTCOMM_VERSION);
    slotcomm_table_free(status);

    slotcomm_table *checks = query_table(session, "checks");
    for (size_t row = 0; row < checks->row_count; row++)
        report(query_cell(checks, row, "check")->text, query_cell(checks, row, "result")->text,
               "%s", query_cell(checks, row, "finding")->text);
    slotcomm_table_free(checks);
}

/* Meeting there takes a link, and so the same key, version and provider. */
static void check_link(slotcomm_session *session, const char *host) {
    slotcomm_join_options options =
        SLOTCOMM_JOIN_OPTIONS(.size = 1, .rendezvous = host, .timeout_ms = PATIENCE_SECONDS * 1000);
    slotcomm_group *group;
    if (slotcomm_join(session, &options, &group) == 0)
        report("link", "ok", "%s answers, with the same key and provider", host);
    else
        report("link", "failed", "%s: %s", host, slotcomm_last_error());
    slotcomm_leave(group);
}

/* Gives NULL, or why a TCP connection to HOST:PORT or [HOST]:PORT failed. */
static const char *try_connecting(const char *address) {
    char host[NI_MAXHOST];
    const char *colon = strrchr(address, ':');
    int bracket = *address == '[';
    snprintf(host, sizeof host, "%.*s", (int)(colon - address) - 2 * bracket, address + bracket);
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST};
    int status = getaddrinfo(host, colon + 1, &hints, &found);
    if (status)
        return gai_strerror(status);
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const char *obstacle = NULL;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) ||
        connect(fd, found->ai_addr, found->ai_addrlen))
        obstacle = strerror(errno == EINPROGRESS ? ETIMEDOUT : errno);
    close(fd);
    freeaddrinfo(found);
    return obstacle;
}

/* A firewall that lets the link through can still stop bulk data. */
static void check_fabric_ports(slotcomm_session *session) {
    slotcomm_table *status = query_table(session, "status"), *peers = query_table(session, "peers");
    bool is_tcp = strncmp(query_cell(status, 0, "provider")->text, "tcp", strlen("tcp")) == 0;
    for (size_t row = 0; is_tcp && row < peers->row_count; row++) {
        const char *address = query_cell(peers, row, "fabric")->text;
        const char *obstacle = *address ? try_connecting(address) : NULL;
        if (obstacle)
            report("fabric port", "failed", "%s: %s; open that port in the firewall", address,
                   obstacle);
        else if (*address)
            report("fabric port", "ok", "%s answers", address);
    }
    slotcomm_table_free(peers);
    slotcomm_table_free(status);
}

int command_doctor(int argc, char **argv) {
    bool json = wants_json(argc, argv);
    slotcomm_connect_options options = SLOTCOMM_CONNECT_OPTIONS(.timeout_ms = 10000);
    slotcomm_session *session;
    if (slotcomm_connect(&options, &session) == 0) {
        check_daemon(session);
        for (int i = optind; i < argc; i++)
            check_link(session, argv[i]);
        check_fabric_ports(session);
        slotcomm_close(session);
    } else {
        report("daemon", "failed",
               "%s. For the service, try `slotcommd --check-config`, `journalctl -u slotcommd` and "
               "`systemctl enable --now slotcommd`",
               slotcomm_last_error());
    }
    (json ? render_json : render_text)(&findings, RENDER_LIST);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
