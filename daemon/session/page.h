/* One reply's worth of a topic's rows, so that a long table stalls nobody. */
#pragma once

#include "daemon/log.h"
#include "daemon/store.h"
#include "proto/frame.h"
#include <slotcomm/inspect.h>

struct page {
    struct buffer values;
    uint32_t viewer;
    uint64_t cursor; /* where to go on; 0 at the start and at the end */
};

struct topic {
    const char *name;
    const slotcomm_column *columns;
    size_t column_count;
    void (*rows)(struct page *page);
};

#define COLUMN(name, type)                                                                         \
    { name, SLOTCOMM_CELL_##type }

static inline void page_number(struct page *page, uint64_t value) {
    must(value_put_number(&page->values, value));
}

static inline void page_text(struct page *page, const char *value) {
    must(value_put_bytes(&page->values, bytes_of(value)));
}

/* `visit` adds the object's rows if it has any, and gives the number of objects that it read. */
void page_walk(struct page *page, enum record_kind kind,
               size_t (*visit)(struct page *page, const void *object));

/* node_topics.c */
extern const struct topic STATUS_TOPIC, PEERS_TOPIC, QUOTAS_TOPIC;
/* client_topics.c */
extern const struct topic SESSIONS_TOPIC, SLOTS_TOPIC, GROUPS_TOPIC;
/* checks.c */
extern const struct topic CHECKS_TOPIC;
/* slot_topics.c */
extern const struct topic NAMES_TOPIC, LOCKS_TOPIC;
/* wait_topic.c */
extern const struct topic WAITS_TOPIC;
