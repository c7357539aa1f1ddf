#include "daemon/session/inspect.h"

#include "daemon/config.h"
#include "daemon/log.h"
#include "daemon/memory/grant.h"
#include "daemon/peer/group.h"
#include <slotcomm/inspect.h>
#include <utlist.h>

enum { RECORDS_PER_PAGE = 1024 };

struct page {
    struct buffer values;
    uint32_t viewer;
    uint64_t cursor; /* where to go on; 0 at the start and at the end */
};

static void number(struct page *page, uint64_t value) {
    must(value_put_number(&page->values, value));
}

static void text(struct page *page, const char *value) {
    must(value_put_bytes(&page->values, bytes_of(value)));
}

#define TEXT(name)                                                                                 \
    { name, SLOTCOMM_CELL_TEXT }
#define NUMBER(name)                                                                               \
    { name, SLOTCOMM_CELL_NUMBER }

static const slotcomm_column STATUS_COLUMNS[] = {
    TEXT("version"),    NUMBER("pid"),   {"uptime", SLOTCOMM_CELL_SECONDS},
    TEXT("socket"),     TEXT("address"), TEXT("provider"),
    NUMBER("sessions"), NUMBER("slots"), {"bytes", SLOTCOMM_CELL_BYTES},
    NUMBER("groups"),   NUMBER("peers"),
};

static void status_rows(struct page *page) {
    text(page, SLOTCOMM_VERSION);
    number(page, (uint64_t)getpid());
    number(page, (now_ns() - store->started_at) / SECOND);
    text(page, config.socket);
    text(page, config.listen ? address_format(&store->address).text : "");
    text(page, fabric_provider());
    number(page, user_visible_use(page->viewer, RESOURCE_SESSIONS));
    number(page, user_visible_use(page->viewer, RESOURCE_SLOTS));
    number(page, user_visible_use(page->viewer, RESOURCE_BYTES));
    number(page, groups_count(page->viewer));
    number(page, peers_count());
}

static const slotcomm_column SLOT_COLUMNS[] = {
    NUMBER("id"),   NUMBER("user"),     NUMBER("pid"),    {"size", SLOTCOMM_CELL_BYTES},
    TEXT("kind"),   TEXT("state"),      NUMBER("tokens"), NUMBER("holders"),
    NUMBER("sent"), NUMBER("received"),
};

static void slot_row(struct page *page, const struct slot *slot) {
    static const char *const KINDS[SLOT_KIND_COUNT] = {"allocated", "adopted", "internal"};
    const struct slot_record *record = slot->record;
    struct counts counts = slot_header_counts(slot->header);
    uint64_t tokens = 0, holders = 0;
    for (const struct grant *grant = slot->grants; grant; grant = grant->next, tokens++)
        for (const struct holder *holder = grant->holders; holder; holder = holder->next)
            holders++;
    number(page, record->id);
    number(page, record->uid);
    number(page, record->owner.pid);
    number(page, record->size);
    text(page, KINDS[record->kind]);
    text(page, record->fate == FATE_LIVE   ? "live"
               : record->fate == FATE_DIED ? "orphaned"
                                           : "released");
    number(page, tokens);
    number(page, holders);
    number(page, counts.sent);
    number(page, counts.received);
}

static void slot_rows(struct page *page) {
    for (size_t i = 0; i < RECORDS_PER_PAGE; i++) {
        const struct slot *slot = store_next(RECORD_SLOT, &page->cursor);
        if (!slot) {
            page->cursor = 0;
            return;
        }
        /* One without references is being freed on another thread. */
        if (slot->references && user_may_see(page->viewer, slot->record->uid))
            slot_row(page, slot);
    }
}

static const struct topic {
    const char *name;
    const slotcomm_column *columns;
    size_t column_count;
    void (*rows)(struct page *page);
} TOPICS[] = {
    {"status", STATUS_COLUMNS, COUNT_OF(STATUS_COLUMNS), status_rows},
    {"slots", SLOT_COLUMNS, COUNT_OF(SLOT_COLUMNS), slot_rows},
};

int inspect_topic(struct session *session, const struct message *request) {
    const struct topic *topic = TOPICS;
    while (!bytes_spell(request->text, topic->name))
        if (++topic == TOPICS + COUNT_OF(TOPICS))
            return fail(SLOTCOMM_EINVAL,
                        "there is no topic \"%.*s\"; slotcomm/inspect.h lists them",
                        BYTES_AS_TEXT(request->text));
    struct page page = {.viewer = session->record->uid, .cursor = request->offset};
    number(&page, topic->column_count);
    for (size_t i = 0; i < topic->column_count; i++) {
        text(&page, topic->columns[i].name);
        number(&page, topic->columns[i].type);
    }
    topic->rows(&page);
    struct message reply = {.data = {buffer_data(&page.values), buffer_size(&page.values)},
                            .offset = page.cursor};
    session_reply(session, request->id, 0, &reply, -1);
    buffer_free(&page.values);
    return 0;
}
