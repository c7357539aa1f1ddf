/* The table of who sleeps for whom, from the notes that clients leave in their pages. */
#include "daemon/peer/group.h"
#include "daemon/session/page.h"
#include "daemon/session/seat.h"
#include <stdio.h>

static const slotcomm_column WAIT_COLUMNS[] = {
    COLUMN("session", NUMBER), COLUMN("user", NUMBER), COLUMN("pid", NUMBER),
    COLUMN("group", TEXT),     COLUMN("rank", TEXT),   COLUMN("state", TEXT),
    COLUMN("call", TEXT),      COLUMN("awaits", TEXT), COLUMN("time", SECONDS),
};

/* Copies a note out of the client's reach, and says whether a thread sleeps under it. */
static bool read_note(const struct session *session, size_t index, struct wait_note *out) {
    if (!session->page || !atomic_load(&session->page->notes[index].since))
        return false;
    memcpy(out, &session->page->notes[index], sizeof *out);
    out->call[sizeof out->call - 1] = '\0';
    return out->since;
}

static bool is_asleep(const struct session *session) {
    struct wait_note note;
    for (size_t i = 0; i < WAIT_NOTES; i++)
        if (read_note(session, i, &note))
            return true;
    return false;
}

static size_t named_count(const struct wait_note *note) {
    return MIN(note->awaited_count, COUNT_OF(note->awaited));
}

static const struct session *session_of(const struct membership *membership) {
    return store_object(RECORD_SESSION, membership->record->session);
}

static void begin_row(struct page *page, const struct session *session,
                      const struct membership *membership, const char *state) {
    char rank[sizeof "4294967295"] = "";
    if (membership)
        (void)snprintf(rank, sizeof rank, "%u", membership->record->rank);
    page_number(page, session_mark(session->record->who.session));
    page_number(page, session->record->uid);
    page_number(page, session->record->who.pid);
    page_text(page, membership ? membership->name : "");
    page_text(page, rank);
    page_text(page, state);
}

static void note_row(struct page *page, const struct session *session,
                     const struct wait_note *note) {
    const struct membership *membership = seat_numbered(session, note->seat);
    char
        awaits[COUNT_OF(note->awaited) * (sizeof ", rank 65535 at " + sizeof(struct address_text)) +
               sizeof " and 4294967295 more"] = "",
                      *end = awaits;
    for (size_t i = 0; membership && membership->group && i < named_count(note); i++) {
        const struct peer *node = membership_node_of(membership, note->awaited[i]);
        end += sprintf(end, "%srank %u", i ? ", " : "", note->awaited[i]);
        if (node && !node->is_self)
            end += sprintf(end, " at %s", address_format(&node->address).text);
    }
    if (note->awaited_count > named_count(note))
        (void)sprintf(end, " and %u more", note->awaited_count - (uint32_t)named_count(note));
    begin_row(page, session, membership, "waiting");
    page_text(page, note->call);
    page_text(page, awaits);
    page_number(page, (now_ns() - MIN(note->since, now_ns())) / SECOND);
}

static bool awaits(const struct membership *waiter, uint32_t rank) {
    struct wait_note note;
    for (size_t i = 0; i < WAIT_NOTES; i++)
        if (read_note(session_of(waiter), i, &note) && note.seat == waiter->record->handle)
            for (size_t j = 0; j < named_count(&note); j++)
                if (note.awaited[j] == rank)
                    return true;
    return false;
}

/* Chains of waiting end at a rank that is awaited and does not wait itself. */
static size_t culprit_rows(struct page *page, const struct session *session) {
    size_t seen = 0;
    for (const struct membership *own = NULL; (own = seat_next(session, own));) {
        const struct membership *fellow = own->group ? membership_first_fellow(own) : NULL;
        for (; fellow && !awaits(fellow, own->record->rank); fellow = fellow->next)
            seen++;
        if (!fellow)
            continue;
        begin_row(page, session, own, "HOLDS UP");
        page_text(page, "");
        page_text(page, "");
        page_number(page, 0);
    }
    return seen;
}

static size_t visit_session(struct page *page, const void *object) {
    const struct session *session = object;
    struct wait_note note;
    if (!user_may_see(page->viewer, session->record->uid))
        return 1;
    for (size_t i = 0; i < WAIT_NOTES; i++)
        if (read_note(session, i, &note))
            note_row(page, session, &note);
    return 1 + (is_asleep(session) ? 0 : culprit_rows(page, session));
}

static void wait_rows(struct page *page) {
    page_walk(page, RECORD_SESSION, visit_session);
}

const struct topic WAITS_TOPIC = {"waits", WAIT_COLUMNS, COUNT_OF(WAIT_COLUMNS), wait_rows};
