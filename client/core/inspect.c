/* Collects a table from the daemon's pages. */
#include "client/core/call.h"
#include "client/core/wait.h"
#include <stdlib.h>

struct table {
    slotcomm_table visible;
    struct buffer columns, cells;
};

static int fail_malformed(void) {
    return fail(SLOTCOMM_EPROTOCOL,
                "the daemon sent a malformed table; install the same release on both sides");
}

static char *copy_text(struct bytes text) {
    return strndup(text.size ? text.data : "", text.size);
}

/* Every page repeats the columns; the first page's are kept. */
static int take_columns(struct table *table, struct bytes *page) {
    struct value count, name, type;
    bool first = !table->columns.end;
    if (!value_take(page, &count) || !count.number)
        return fail_malformed();
    for (uint64_t i = 0; i < count.number; i++) {
        if (!value_take(page, &name) || !value_take(page, &type))
            return fail_malformed();
        slotcomm_column column = {first ? copy_text(name.bytes) : NULL,
                                  (slotcomm_cell_type)type.number};
        if (first && (!column.name || !buffer_append(&table->columns, &column, sizeof column))) {
            free((void *)column.name);
            return fail_no_memory();
        }
    }
    return 0;
}

static int take_page(struct table *table, struct bytes page) {
    int code = take_columns(table, &page);
    while (!code && page.size) {
        struct value value;
        if (!value_take(&page, &value))
            return fail_malformed();
        slotcomm_cell cell = {value.is_number ? NULL : copy_text(value.bytes), value.number};
        if ((!value.is_number && !cell.text) || !buffer_append(&table->cells, &cell, sizeof cell)) {
            free((void *)cell.text);
            return fail_no_memory();
        }
    }
    return code;
}

int slotcomm_inspect(slotcomm_session *session, const char *topic, slotcomm_table **out) {
    if (!topic || !out)
        return fail_null(out ? "topic" : "out");
    struct table *table = calloc(1, sizeof *table);
    struct message request = {.type = MESSAGE_INSPECT, .text = {topic, strnlen(topic, MAX_NAME)}};
    int code = table ? 0 : fail_no_memory();
    while (!code) {
        struct reply reply;
        code =
            call(session, &request, &reply, WAIT_LIMITED) ?: take_page(table, reply.message.data);
        reply_free(&reply);
        if (!(request.offset = reply.message.offset))
            break;
    }
    *out = (slotcomm_table *)table;
    if (code) {
        slotcomm_table_free(*out);
        *out = NULL;
        return code;
    }
    size_t columns = table->columns.end / sizeof(slotcomm_column);
    table->visible = (slotcomm_table){
        columns, table->cells.end / sizeof(slotcomm_cell) / MAX(columns, 1),
        (slotcomm_column *)table->columns.memory, (slotcomm_cell *)table->cells.memory};
    return 0;
}

void slotcomm_table_free(slotcomm_table *visible) {
    struct table *table = (struct table *)visible;
    if (!table)
        return;
    for (size_t i = 0; i < table->columns.end / sizeof(slotcomm_column); i++)
        free((void *)((slotcomm_column *)table->columns.memory)[i].name);
    for (size_t i = 0; i < table->cells.end / sizeof(slotcomm_cell); i++)
        free((void *)((slotcomm_cell *)table->cells.memory)[i].text);
    buffer_free(&table->columns);
    buffer_free(&table->cells);
    free(table);
}

int slotcomm_end_session(slotcomm_session *session, uint64_t id) {
    return call(session, &(struct message){.type = MESSAGE_END, .key = id}, NULL, WAIT_LIMITED);
}
