#include "query.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

void query_must(int code) {
    if (code)
        errx(EXIT_FAILURE, "%s", slotcomm_last_error());
}

slotcomm_session *query_connect(void) {
    slotcomm_session *session;
    query_must(slotcomm_connect(NULL, &session));
    return session;
}

slotcomm_table *query_table(slotcomm_session *session, const char *topic) {
    slotcomm_table *table;
    query_must(slotcomm_inspect(session, topic, &table));
    return table;
}

const slotcomm_cell *query_cell(const slotcomm_table *table, size_t row, const char *column) {
    for (size_t i = 0; i < table->column_count; i++)
        if (strcmp(table->columns[i].name, column) == 0)
            return &table->cells[row * table->column_count + i];
    errx(EXIT_FAILURE, "the daemon's table has no column '%s'; upgrade slotcommd", column);
}
