/* A handle to a slot: mapped here, reached through a lane, or wrapped. */
#pragma once

#include "client/core/call.h"
#include "client/core/thread.h"

/* One thread's state for one handle. */
struct use {
    /* Its own tally, for a mapped slot. Either being set admits the thread to the fast path. */
    _Atomic uint64_t *sent, *received;
    /* Where its latest transfer through the handle ends. */
    _Atomic(struct lane *) lane;
    _Atomic uint64_t position;
};

struct slotcomm_slot {
    uint8_t *data; /* NULL if it is reached through a lane */
    size_t size;
    const _Atomic uint8_t *fate;
    struct slot_header *header;
    slotcomm_session *session;
    uint64_t id;     /* equal for all mapped handles of a slot */
    uint64_t route;  /* not 0 if it is reached through a lane; equal for slots of one node */
    uint32_t number; /* 0 if it is wrapped */
    bool writable, owned;
    uint8_t skew;                  /* how far its first byte lies after a multiple of 8 */
    _Atomic bool scattered;        /* `uses` does not tell of all its transfers */
    struct use uses[THREAD_SEATS]; /* by thread_seat, so the first stays empty */

    uint64_t link; /* with a route; equal only for slots that one connection to a node reaches */
    _Atomic uint64_t vigil_news; /* at the time of the latest vigil */
    _Atomic uint32_t failures;   /* of transfers to or from afar that had no request */
    struct identity owner;
    struct mapping *data_mapping, *header_mapping;
    struct adoption *adoption;
    _Atomic(struct holds *) holds;
    bool listed_by_address;
    slotcomm_slot *prev, *next; /* among the wrapped */

    /* Under the session's lock. */
    _Atomic(struct question *) questions; /* that timed out */
    struct counts marks;
    uint32_t lost_writers_told;
    struct buffer writer_parties; /* serials of the groups that were offered write access */
    struct buffer loan_tokens;    /* one for each group that it was lent to */
};

/* Relaxed: it guards no data, since memory outlives every handle to it. */
ALWAYS_INLINE enum fate slot_fate(const slotcomm_slot *slot) {
    return atomic_load_explicit(slot->fate, memory_order_relaxed);
}

/* Makes a request that gives a handle, and maps the slot. If `adopted` is set, the caller maps the
 * bytes and frees that reply. */
int slot_obtain(slotcomm_session *session, struct message request, uint64_t deadline,
                struct reply *adopted, slotcomm_slot **out);

/* Memory for the library's own use, whose pages are taken when they are touched. */
int slot_alloc_internal(slotcomm_session *session, size_t size, slotcomm_slot **out);
int slot_promote(slotcomm_slot *slot, slotcomm_access access, uint64_t deadline, struct token *out);
/* `slot` may be NULL. */
int slot_revoke(slotcomm_session *session, const slotcomm_slot *slot, const struct token *token);

/* Frees a handle without waiting for its transfers. NULL is ignored. */
void slot_discard(slotcomm_slot *slot);

/* Lets slot_around find a slot that the session owns. */
void slot_list_by_address(slotcomm_slot *slot);

/* These need the session's lock, and give NULL if there is none. */
size_t slots_highest_number(const slotcomm_session *session);
slotcomm_slot *slot_numbered(slotcomm_session *session, uint32_t number);
slotcomm_slot *slot_around(slotcomm_session *session, const void *memory, size_t size);

/* The mapped handle that a group's bell belongs to. */
slotcomm_slot *slot_with_bell(slotcomm_session *session, const struct bell *bell);

/* Frees all that is built on them too. */
void slots_free(slotcomm_session *session);
