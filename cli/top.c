/* slotcomm top: the rates at which the counts of sessions and peers grow. */
#include "command.h"
#include "progress.h"
#include "query.h"
#include "render.h"

#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { SESSIONS, PEERS, TOPIC_COUNT };
enum { KIND, NAME, SENT, RECEIVED, COLUMN_COUNT };

struct sample {
    double time;
    slotcomm_table *tables[TOPIC_COUNT];
};

static struct sample take_sample(slotcomm_session *session) {
    return (struct sample){seconds_now(),
                           {query_table(session, "sessions"), query_table(session, "peers")}};
}

static void free_sample(const struct sample *sample) {
    for (int topic = 0; topic < TOPIC_COUNT; topic++)
        slotcomm_table_free(sample->tables[topic]);
}

/* The first column of both tables tells their rows apart. */
static size_t find_row(const slotcomm_table *table, const slotcomm_cell *key) {
    size_t row = 0;
    for (; row < table->row_count; row++) {
        const slotcomm_cell *cell = &table->cells[row * table->column_count];
        if (key->text ? strcmp(cell->text, key->text) == 0 : cell->number == key->number)
            break;
    }
    return row;
}

/* A count falls when a slot is released or a link is made anew. */
static uint64_t growth(const slotcomm_table *before, const slotcomm_table *after, size_t row,
                       const char *column) {
    size_t old_row = find_row(before, &after->cells[row * after->column_count]);
    uint64_t then = old_row < before->row_count ? query_cell(before, old_row, column)->number : 0;
    uint64_t now = query_cell(after, row, column)->number;
    return now > then ? now - then : 0;
}

static char *name_of(int topic, const slotcomm_table *table, size_t row) {
    char *name;
    int length = topic == PEERS ? asprintf(&name, "%s", query_cell(table, row, "address")->text)
                                : asprintf(&name, "%" PRIu64 " (pid %" PRIu64 ", user %" PRIu64 ")",
                                           query_cell(table, row, "id")->number,
                                           query_cell(table, row, "pid")->number,
                                           query_cell(table, row, "user")->number);
    if (length < 0)
        err(EXIT_FAILURE, "cannot make the table");
    return name;
}

static int busiest_first(const void *left, const void *right) {
    const slotcomm_cell *a = left, *b = right;
    uint64_t of_a = a[SENT].number + a[RECEIVED].number, of_b = b[SENT].number + b[RECEIVED].number;
    return (of_a < of_b) - (of_a > of_b) ?: strcmp(a[NAME].text, b[NAME].text);
}

static void show(const struct sample *before, const struct sample *after, bool json, bool live) {
    static slotcomm_column columns[COLUMN_COUNT] = {{"kind", SLOTCOMM_CELL_TEXT},
                                                    {"name", SLOTCOMM_CELL_TEXT},
                                                    {"sent_per_second", SLOTCOMM_CELL_NUMBER},
                                                    {"received_per_second", SLOTCOMM_CELL_NUMBER}};
    size_t count = after->tables[SESSIONS]->row_count + after->tables[PEERS]->row_count;
    slotcomm_cell *cells = calloc(count, COLUMN_COUNT * sizeof *cells), *cell = cells;
    double elapsed = after->time - before->time;
    if (!cells)
        err(EXIT_FAILURE, "cannot make the table");
    for (int topic = 0; topic < TOPIC_COUNT; topic++) {
        const slotcomm_table *then = before->tables[topic], *now = after->tables[topic];
        for (size_t row = 0; row < now->row_count; row++, cell += COLUMN_COUNT) {
            cell[KIND].text = topic == PEERS ? "peer" : "session";
            cell[NAME].text = name_of(topic, now, row);
            cell[SENT].number = (uint64_t)((double)growth(then, now, row, "sent") / elapsed);
            cell[RECEIVED].number =
                (uint64_t)((double)growth(then, now, row, "received") / elapsed);
        }
    }
    qsort(cells, count, COLUMN_COUNT * sizeof *cells, busiest_first);
    slotcomm_table table = {COLUMN_COUNT, count, columns, cells};
    struct winsize screen;
    if (live) {
        fputs("\033[H\033[J", stdout);
        if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) == 0 && screen.ws_row > 2 &&
            count > screen.ws_row - 2U)
            table.row_count = screen.ws_row - 2U;
    }
    (json ? render_json : render_text)(&table, RENDER_LIST);
    fflush(stdout);
    for (size_t row = 0; row < count; row++)
        free((void *)cells[row * COLUMN_COUNT + NAME].text);
    free(cells);
}

int command_top(int argc, char **argv) {
    bool json = wants_json(argc, argv), live = !json && isatty(STDOUT_FILENO);
    if (optind < argc)
        usage_error("top takes no argument '%s'", argv[optind]);
    slotcomm_session *session = query_connect();
    struct sample before = take_sample(session);
    for (bool goes_on = true; goes_on; goes_on = live && !ferror(stdout)) {
        sleep(1);
        struct sample after = take_sample(session);
        show(&before, &after, json, live);
        free_sample(&before);
        before = after;
    }
    free_sample(&before);
    slotcomm_close(session);
    return EXIT_SUCCESS;
}
