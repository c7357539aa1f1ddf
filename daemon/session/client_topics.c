/* The tables of what clients hold: sessions, slots and groups. */
#include "daemon/peer/group.h"
#include "daemon/session/handle.h"
#include "daemon/session/page.h"

static const slotcomm_column SESSION_COLUMNS[] = {
    COLUMN("id", NUMBER),    COLUMN("user", NUMBER),     COLUMN("pid", NUMBER),
    COLUMN("slots", NUMBER), COLUMN("bytes", BYTES),     COLUMN("imports", NUMBER),
    COLUMN("sent", NUMBER),  COLUMN("received", NUMBER),
};

static size_t visit_session(struct page *page, const void *object) {
    const struct session *session = object;
    if (!user_may_see(page->viewer, session->record->uid))
        return 1;
    uint64_t slots = 0, bytes = 0, handles = HASH_COUNT(session->handles);
    struct counts total = {0};
    for (const struct handle *handle = session->handles; handle; handle = handle->hh.next) {
        if (!handle->owns)
            continue;
        struct counts counts = slot_header_counts(handle->slot->header);
        slots++;
        bytes += handle->slot->size;
        total.sent += counts.sent;
        total.received += counts.received;
    }
    page_number(page, (uint32_t)session->record->who.session); /* the rest is the daemon's */
    page_number(page, session->record->uid);
    page_number(page, session->record->who.pid);
    page_number(page, slots);
    page_number(page, bytes);
    page_number(page, handles - slots);
    page_number(page, total.sent);
    page_number(page, total.received);
    return 1 + handles;
}

static void session_rows(struct page *page) {
    page_walk(page, RECORD_SESSION, visit_session);
}

const struct topic SESSIONS_TOPIC = {"sessions", SESSION_COLUMNS, COUNT_OF(SESSION_COLUMNS),
                                     session_rows};

static const slotcomm_column SLOT_COLUMNS[] = {
    COLUMN("id", NUMBER),       COLUMN("user", NUMBER),    COLUMN("pid", NUMBER),
    COLUMN("size", BYTES),      COLUMN("kind", TEXT),      COLUMN("state", TEXT),
    COLUMN("tokens", NUMBER),   COLUMN("holders", NUMBER), COLUMN("sent", NUMBER),
    COLUMN("received", NUMBER),
};

static size_t visit_slot(struct page *page, const void *object) {
    static const char *const KINDS[SLOT_KIND_COUNT] = {"allocated", "adopted", "internal",
                                                       "persistent"};
    const struct slot *slot = object;
    const struct slot_record *record = slot->record;
    /* One without references is being freed on another thread. */
    if (!slot->references || !user_may_see(page->viewer, record->uid))
        return 1;
    struct counts counts = slot_header_counts(slot->header);
    uint64_t tokens = 0, holders = 0;
    for (const struct grant *grant = slot->grants; grant; grant = grant->next, tokens++)
        for (const struct holder *holder = grant->holders; holder; holder = holder->next)
            holders++;
    page_number(page, record->id);
    page_number(page, record->uid);
    page_number(page, record->owner.pid);
    page_number(page, record->size);
    page_text(page, KINDS[record->kind]);
    page_text(page, record->fate == FATE_LIVE   ? "live"
                    : record->fate == FATE_DIED ? "orphaned"
                                                : "released");
    page_number(page, tokens);
    page_number(page, holders);
    page_number(page, counts.sent);
    page_number(page, counts.received);
    return 1 + tokens + holders;
}

static void slot_rows(struct page *page) {
    page_walk(page, RECORD_SLOT, visit_slot);
}

const struct topic SLOTS_TOPIC = {"slots", SLOT_COLUMNS, COUNT_OF(SLOT_COLUMNS), slot_rows};

static const slotcomm_column GROUP_COLUMNS[] = {
    COLUMN("name", TEXT),   COLUMN("user", NUMBER), COLUMN("state", TEXT),  COLUMN("size", NUMBER),
    COLUMN("here", NUMBER), COLUMN("left", NUMBER), COLUMN("dead", NUMBER),
};

/* A group's first local member stands for it. Until it has formed, each joiner has a row. */
static size_t visit_membership(struct page *page, const void *object) {
    const struct membership *first = object;
    if (!user_may_see(page->viewer, first->session->uid) || (first->group && first->prev->next))
        return 1;
    struct census census = first->group ? membership_census(first) : (struct census){0};
    uint64_t here = 0;
    for (const struct membership *member = first; member; member = member->next)
        here++;
    page_text(page, first->name);
    page_number(page, first->session->uid);
    page_text(page, !first->group ? "joining" : census.dead ? "failed" : "running");
    page_number(page, census.size);
    page_number(page, here);
    page_number(page, census.left);
    page_number(page, census.dead);
    return 1 + census.size;
}

static void group_rows(struct page *page) {
    page_walk(page, RECORD_MEMBERSHIP, visit_membership);
}

const struct topic GROUPS_TOPIC = {"groups", GROUP_COLUMNS, COUNT_OF(GROUP_COLUMNS), group_rows};
