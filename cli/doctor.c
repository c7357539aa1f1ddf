/* slotcomm doctor: the daemon's own checks, and whether it and other nodes can be reached. */
#include "command.h"
#include "query.h"
#include "render.h"

#include <err.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE_MS = 2000, PAUSE_MS = 20, COLUMN_COUNT = 3 };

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
}

/* Meeting there takes a link, and so the same key, version and provider. */
static void check_link(slotcomm_session *session, const char *host) {
    slotcomm_join_options options =
        SLOTCOMM_JOIN_OPTIONS(.size = 1, .rendezvous = host, .timeout_ms = PATIENCE_MS);
    slotcomm_group *group;
    if (slotcomm_join(session, &options, &group) == 0)
        report("link", "ok", "%s answers, with the same key and provider", host);
    else
        report("link", "failed", "%s: %s", host, slotcomm_last_error());
    slotcomm_leave(group);
}

static bool fabric_fails(const slotcomm_table *checks, size_t row) {
    return strcmp(query_cell(checks, row, "check")->text, "fabric") == 0 &&
           strcmp(query_cell(checks, row, "result")->text, "ok") != 0;
}

/* The fabric takes a moment to connect once it has been asked to. */
static slotcomm_table *settled_checks(slotcomm_session *session) {
    for (int waited = 0;; waited += PAUSE_MS) {
        slotcomm_table *checks = query_table(session, "checks");
        size_t row = 0;
        while (row < checks->row_count && !fabric_fails(checks, row))
            row++;
        if (row == checks->row_count || waited >= PATIENCE_MS)
            return checks;
        slotcomm_table_free(checks);
        usleep(PAUSE_MS * 1000);
    }
}

static void report_daemons_checks(slotcomm_session *session) {
    slotcomm_table *checks = settled_checks(session);
    for (size_t row = 0; row < checks->row_count; row++)
        report(query_cell(checks, row, "check")->text, query_cell(checks, row, "result")->text,
               "%s", query_cell(checks, row, "finding")->text);
    slotcomm_table_free(checks);
}

int command_doctor(int argc, char **argv) {
    bool json = wants_json(argc, argv);
    slotcomm_connect_options options = SLOTCOMM_CONNECT_OPTIONS(.timeout_ms = 10000);
    slotcomm_session *session;
    if (slotcomm_connect(&options, &session) == 0) {
        check_daemon(session);
        for (int i = optind; i < argc; i++)
            check_link(session, argv[i]);
        report_daemons_checks(session);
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
