/* The daemon's state as tables of typed cells. A user sees only their own objects; root sees all.
 */
#ifndef SLOTCOMM_INSPECT_H
#define SLOTCOMM_INSPECT_H

#include <slotcomm/base.h>

typedef enum slotcomm_cell_type {
    SLOTCOMM_CELL_TEXT,
    SLOTCOMM_CELL_NUMBER,
    SLOTCOMM_CELL_BYTES,
    SLOTCOMM_CELL_SECONDS,
} slotcomm_cell_type;

typedef struct slotcomm_column {
    const char *name;
    slotcomm_cell_type type;
} slotcomm_column;

/* `text` in a text column, which may hold any bytes that a client chose; otherwise `number`. */
typedef struct slotcomm_cell {
    const char *text;
    uint64_t number;
} slotcomm_cell;

typedef struct slotcomm_table {
    size_t column_count;
    size_t row_count;
    slotcomm_column *columns;
    slotcomm_cell *cells; /* row after row */
} slotcomm_table;

/* Topics, to which later releases may add columns:
 *   "status"    one row: version, pid, uptime, socket, address, provider, sessions, slots, bytes,
 *               groups, peers, refusals. The address is HOST:PORT, and empty without --listen.
 *   "sessions"  id, user, pid, slots, bytes, imports, sent, received
 *   "slots"     id, user, pid, size, kind, state, tokens, holders, sent, received
 *   "groups"    name, user, state, size, here, left, dead
 *   "names"     name, user, slot, size, lifetime, shared, access
 *   "locks"     slot, place, mode, state, session, user, node
 *   "waits"     session, user, pid, group, rank, state, call, awaits, time
 *   "peers"     address, state, fabric, small_ops, heard, sent, received
 *   "quotas"    user (a number as text, or "all"), then bytes, slots, sessions, handles and
 *               mappings, each followed by its limit, as max_bytes is
 *   "checks"    check, result ("ok", "warning" or "failed"), finding. Asking makes the fabric
 *               connect to every peer, and that check fails until it has. */
SLOTCOMM_API int slotcomm_inspect(slotcomm_session *session, const char *topic,
                                  slotcomm_table **out);
SLOTCOMM_API void slotcomm_table_free(slotcomm_table *table);

/* Ends a session that "sessions" lists for the caller, as if its process had died. */
SLOTCOMM_API int slotcomm_end_session(slotcomm_session *session, uint64_t id);

#endif
