/* Asking the daemon for its tables. Each of these ends the program if it fails. */
#ifndef CLI_QUERY_H
#define CLI_QUERY_H

#include <slotcomm.h>

/* Takes what a call of the library gave. */
void query_must(int code);
slotcomm_session *query_connect(void);
slotcomm_table *query_table(slotcomm_session *session, const char *topic);
const slotcomm_cell *query_cell(const slotcomm_table *table, size_t row, const char *column);

#endif
