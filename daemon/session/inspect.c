#include "daemon/session/inspect.h"

#include "daemon/session/page.h"

static const struct topic *const TOPICS[] = {
    &STATUS_TOPIC, &SESSIONS_TOPIC, &SLOTS_TOPIC, &GROUPS_TOPIC, &PEERS_TOPIC,
    &QUOTAS_TOPIC, &CHECKS_TOPIC,   &NAMES_TOPIC, &LOCKS_TOPIC,  &WAITS_TOPIC,
};

enum { OBJECTS_PER_PAGE = 512 };

void page_walk(struct page *page, enum record_kind kind,
               size_t (*visit)(struct page *page, const void *object)) {
    for (size_t seen = 0; seen < OBJECTS_PER_PAGE;) {
        const void *object = store_next(kind, &page->cursor);
        if (!object) {
            page->cursor = 0;
            return;
        }
        seen += visit(page, object);
    }
}

static int fail_unknown(struct bytes name) {
    error_set("there is no topic \"%.*s\"; ask for one of", BYTES_AS_TEXT(name));
    for (size_t i = 0; i < COUNT_OF(TOPICS); i++)
        error_set("%s%s %s", error_sentence(), i ? "," : "", TOPICS[i]->name);
    return SLOTCOMM_EINVAL;
}

int inspect_topic(struct session *session, const struct message *request) {
    const struct topic *topic = NULL;
    for (size_t i = 0; i < COUNT_OF(TOPICS); i++)
        if (bytes_spell(request->text, TOPICS[i]->name))
            topic = TOPICS[i];
    if (!topic)
        return fail_unknown(request->text);
    struct page page = {.viewer = session->record->uid, .cursor = request->offset};
    page_number(&page, topic->column_count);
    for (size_t i = 0; i < topic->column_count; i++) {
        page_text(&page, topic->columns[i].name);
        page_number(&page, topic->columns[i].type);
    }
    topic->rows(&page);
    struct message reply = {.data = {buffer_data(&page.values), buffer_size(&page.values)},
                            .offset = page.cursor};
    session_reply(session, request->id, 0, &reply, -1);
    buffer_free(&page.values);
    return 0;
}
