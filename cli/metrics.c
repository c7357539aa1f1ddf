/* slotcomm metrics: the daemon's tables in Prometheus's text format. */
#include "command.h"
#include "query.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Which rows of which table a metric is taken from, and the column that tells them apart. */
struct source {
    const char *topic, *label;
    bool (*takes)(const char *label_value); /* NULL for all rows */
};

static bool is_node(const char *user) {
    return strcmp(user, "all") == 0;
}

static bool is_user(const char *user) {
    return !is_node(user);
}

static const struct source STATUS = {"status", NULL, NULL}, PEERS = {"peers", "address", NULL},
                           NODE = {"quotas", "user", is_node}, USERS = {"quotas", "user", is_user};

#define QUOTA(resource, what)                                                                      \
    {&NODE, resource, "node_" resource, what " of all users."},                                    \
        {&NODE, "max_" resource, "node_max_" resource, "The limit max-node-" resource "."},        \
        {&USERS, resource, "user_" resource, what " of one user."}, {                              \
        &USERS, "max_" resource, "user_max_" resource, "The limit max-user-" resource "."          \
    }

/* A name that ends in _total is a counter's. */
static const struct metric {
    const struct source *source;
    const char *column, *name, *help;
} METRICS[] = {
    {&STATUS, "uptime", "uptime_seconds", "Time since the daemon started."},
    {&STATUS, "groups", "groups", "Groups with a member on this node."},
    {&STATUS, "peers", "peers", "Other daemons that are linked or being dialled."},
    {&STATUS, "refusals", "quota_refusals_total", "Requests refused by a quota."},
    QUOTA("bytes", "Memory charged for the slots"),
    QUOTA("slots", "Slots"),
    QUOTA("sessions", "Sessions"),
    QUOTA("handles", "Handles, tokens and memberships"),
    QUOTA("mappings", "Mappings for the large and adopted slots"),
    {&PEERS, "heard", "peer_silence_seconds", "Time since the peer was last heard."},
    {&PEERS, "sent", "peer_sent_operations_total", "Operations sent over the present link."},
    {&PEERS, "received", "peer_received_operations_total", "Operations received over it."},
};

static void print_label(const char *name, const char *value) {
    printf("%s=\"", name);
    for (const unsigned char *byte = (const unsigned char *)value; *byte; byte++) {
        if (*byte < ' ' || *byte > '~')
            printf("\\\\x%02x", *byte);
        else
            printf(*byte == '"' || *byte == '\\' ? "\\%c" : "%c", *byte);
    }
    putchar('"');
}

static void print_heading(const char *name, const char *help) {
    const char *suffix = strrchr(name, '_');
    printf("# HELP slotcomm_%s %s\n# TYPE slotcomm_%s %s\n", name, help, name,
           suffix && strcmp(suffix, "_total") == 0 ? "counter" : "gauge");
}

static void print_metric(const struct metric *metric, const slotcomm_table *table) {
    const struct source *source = metric->source;
    print_heading(metric->name, metric->help);
    for (size_t row = 0; row < table->row_count; row++) {
        const char *value = source->label ? query_cell(table, row, source->label)->text : NULL;
        if (source->takes && !source->takes(value))
            continue;
        printf("slotcomm_%s", metric->name);
        if (value && source != &NODE) {
            putchar('{');
            print_label(source->label, value);
            putchar('}');
        }
        printf(" %" PRIu64 "\n", query_cell(table, row, metric->column)->number);
    }
}

static void print_info(const slotcomm_table *status) {
    static const char *const LABELS[] = {"version", "provider", "address"};
    print_heading("info", "What the daemon is; always 1.");
    fputs("slotcomm_info", stdout);
    for (size_t i = 0; i < sizeof LABELS / sizeof *LABELS; i++) {
        putchar(i ? ',' : '{');
        print_label(LABELS[i], query_cell(status, 0, LABELS[i])->text);
    }
    puts("} 1");
}

int command_metrics(int argc, char **argv) {
    static const struct option options[] = {HELP_OPTION, {0}};
    next_option(argc, argv, "h", options);
    if (optind < argc)
        usage_error("metrics takes no argument '%s'", argv[optind]);

    slotcomm_session *session = query_connect();
    const char *topic = STATUS.topic;
    slotcomm_table *table = query_table(session, topic);
    print_info(table);
    for (size_t i = 0; i < sizeof METRICS / sizeof *METRICS; i++) {
        if (strcmp(topic, METRICS[i].source->topic) != 0) {
            slotcomm_table_free(table);
            table = query_table(session, topic = METRICS[i].source->topic);
        }
        print_metric(&METRICS[i], table);
    }
    slotcomm_table_free(table);
    slotcomm_close(session);
    return EXIT_SUCCESS;
}
