/* Aligned tables with human units. libsmartcols writes unprintable bytes as \xNN. */
#include "render.h"

#include <ctype.h>
#include <err.h>
#include <inttypes.h>
#include <libsmartcols.h>
#include <stdlib.h>

enum { WORD_SIZE = 64, MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

static void format_bytes(char text[WORD_SIZE], uint64_t bytes) {
    if (bytes < 1024) {
        snprintf(text, WORD_SIZE, "%" PRIu64 " B", bytes);
        return;
    }
    const char *prefix = "KMGTPE";
    double amount = (double)bytes / 1024;
    for (; amount >= 1023.95; prefix++)
        amount /= 1024;
    snprintf(text, WORD_SIZE, "%.1f %ciB", amount, *prefix);
}

static void format_seconds(char text[WORD_SIZE], uint64_t time) {
    if (time >= DAY)
        snprintf(text, WORD_SIZE, "%" PRIu64 "d %" PRIu64 "h", time / DAY, time % DAY / HOUR);
    else if (time >= HOUR)
        snprintf(text, WORD_SIZE, "%" PRIu64 "h %" PRIu64 "m", time / HOUR, time % HOUR / MINUTE);
    else if (time >= MINUTE)
        snprintf(text, WORD_SIZE, "%" PRIu64 "m %" PRIu64 "s", time / MINUTE, time % MINUTE);
    else
        snprintf(text, WORD_SIZE, "%" PRIu64 "s", time);
}

static void set_cell(struct libscols_line *line, size_t position, slotcomm_cell_type type,
                     const slotcomm_cell *cell) {
    char number[WORD_SIZE];
    const char *text = number;
    if (type == SLOTCOMM_CELL_TEXT)
        text = *cell->text ? cell->text : "-";
    else if (type == SLOTCOMM_CELL_BYTES)
        format_bytes(number, cell->number);
    else if (type == SLOTCOMM_CELL_SECONDS)
        format_seconds(number, cell->number);
    else
        snprintf(number, sizeof number, "%" PRIu64, cell->number);
    scols_line_set_data(line, position, text);
}

static void add_list(struct libscols_table *output, const slotcomm_table *table) {
    for (size_t i = 0; i < table->column_count; i++) {
        char heading[WORD_SIZE];
        snprintf(heading, sizeof heading, "%s", table->columns[i].name);
        for (char *letter = heading; *letter; letter++)
            *letter = (char)toupper((unsigned char)*letter);
        bool is_text = table->columns[i].type == SLOTCOMM_CELL_TEXT;
        scols_table_new_column(output, heading, 0, is_text ? 0 : SCOLS_FL_RIGHT);
    }
    const slotcomm_cell *cell = table->cells;
    for (size_t row = 0; row < table->row_count; row++) {
        struct libscols_line *line = scols_table_new_line(output, NULL);
        for (size_t i = 0; i < table->column_count; i++)
            set_cell(line, i, table->columns[i].type, cell++);
    }
}

static void add_record(struct libscols_table *output, const slotcomm_table *table) {
    scols_table_enable_noheadings(output, true);
    scols_table_new_column(output, "FIELD", 0, 0);
    scols_table_new_column(output, "VALUE", 0, 0);
    for (size_t i = 0; i < table->column_count; i++) {
        struct libscols_line *line = scols_table_new_line(output, NULL);
        scols_line_set_data(line, 0, table->columns[i].name);
        set_cell(line, 1, table->columns[i].type, &table->cells[i]);
    }
}

void render_text(const slotcomm_table *table, enum render_shape shape) {
    struct libscols_table *output = scols_new_table();
    scols_table_set_column_separator(output, "  ");
    (shape == RENDER_RECORD ? add_record : add_list)(output, table);
    if (scols_print_table(output) != 0)
        errx(EXIT_FAILURE, "cannot print the table");
    scols_unref_table(output);
}
