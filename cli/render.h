/* Prints any of the daemon's tables on stdout. Text that a client chose is escaped. */
#ifndef CLI_RENDER_H
#define CLI_RENDER_H

#include <slotcomm.h>

enum render_shape {
    RENDER_LIST,   /* a line for each row; in JSON an array of objects */
    RENDER_RECORD, /* a line for each cell of the only row; in JSON one object */
};

void render_text(const slotcomm_table *table, enum render_shape shape);
void render_json(const slotcomm_table *table, enum render_shape shape);

#endif
