/* Tables as JSON, with numbers in plain bytes and seconds. */
#include "render.h"

#include <err.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* JSON cannot hold text that is not UTF-8, so its bytes beyond ASCII are spelled as \xNN. */
static json_t *string_of_raw_bytes(const char *text) {
    char *spelled = malloc(strlen(text) * strlen("\\xNN") + 1);
    if (!spelled)
        err(EXIT_FAILURE, "cannot print the table");
    char *end = spelled;
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
        end += sprintf(end, *byte < 0x80 ? "%c" : "\\x%02x", *byte);
    json_t *string = json_stringn(spelled, end - spelled);
    free(spelled);
    return string;
}

static json_t *value_of(slotcomm_cell_type type, const slotcomm_cell *cell) {
    if (type == SLOTCOMM_CELL_TEXT)
        return json_string(cell->text) ?: string_of_raw_bytes(cell->text);
    if (cell->number > INT64_MAX) /* jansson's integers are signed */
        return json_real((double)cell->number);
    return json_integer((json_int_t)cell->number);
}

void render_json(const slotcomm_table *table, enum render_shape shape) {
    json_t *rows = json_array();
    const slotcomm_cell *cell = table->cells;
    for (size_t row = 0; row < table->row_count; row++) {
        json_t *object = json_object();
        for (size_t i = 0; i < table->column_count; i++)
            json_object_set_new(object, table->columns[i].name,
                                value_of(table->columns[i].type, cell++));
        json_array_append_new(rows, object);
    }
    json_t *document = shape == RENDER_RECORD ? json_array_get(rows, 0) : rows;
    if (json_dumpf(document, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII) != 0)
        errx(EXIT_FAILURE, "cannot print the table");
    putchar('\n');
    json_decref(rows);
}
