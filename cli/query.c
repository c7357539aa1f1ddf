#include "query.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

slotcomm_session *query_connect(void) {
    slotcomm_session *session;
    if (slotcomm_connect(NULL, &session) != 0)
        errx(EXIT_FAILURE, "%s", slotcomm_last_error());
    return session;
}

slotcomm_table *query_table(slotcomm_session *session, const char *topic) {
    slotcomm_table *table;
    if (slotcomm_inspect(session, topic, &table) != 0)
        errx(EXIT_FAILURE, "%s", slotcomm_last_error());
    return table;
}

const slotcomm_cell *query_cell(const slotcomm_table *table, size_t row, const char *column) {
    for (size_t i = 0; i < table->column_count; i++)
        if (strcmp(table->columns[i].name, column) == 0)
            return &table->cells[row * table->column_count + i];
    errx(EXIT_FAILURE, "the daemon's table has no column '%s'; upgrade slotcommd", column);
}
