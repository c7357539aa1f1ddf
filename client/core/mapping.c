#include "client/core/mapping.h"

#include <sys/mman.h>
#include <utlist.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

enum { MAX_IDLE_MAPPINGS = 32 };

struct mapping {
    struct mapping_key key;
    uint8_t *pages;
    size_t size, users;
    struct mapping *prev, *next; /* among the idle */
    UT_hash_handle hh;
};

static int create(slotcomm_session *session, const struct mapping_key *key, int fd,
                  struct mapping **out) {
    size_t lead = key->offset % page_size(), size = lead + MAX(key->size, 1);
    void *pages = mmap(NULL, size, PROT_READ | (key->writable ? PROT_WRITE : 0), MAP_SHARED, fd,
                       (off_t)(key->offset - lead));
    if (pages == MAP_FAILED)
        return fail_system("map a slot");
    struct mapping *mapping = *out = malloc(sizeof *mapping);
    if (mapping) {
        *mapping = (struct mapping){.key = *key, .pages = pages, .size = size, .users = 1};
        HASH_ADD(hh, session->mappings, key, sizeof *key, mapping);
    }
    if (mapping && mapping->hh.tbl)
        return 0;
    munmap(pages, size);
    free(mapping);
    *out = NULL;
    return fail_no_memory();
}

static void unidle(slotcomm_session *session, struct mapping *mapping) {
    DL_DELETE(session->idle_mappings, mapping);
    session->idle_mapping_count--;
}

int mapping_get(slotcomm_session *session, struct mapping_key key, int fd, struct mapping **out,
                uint8_t **address) {
    int code = 0;
    pthread_mutex_lock(&session->lock);
    HASH_FIND(hh, session->mappings, &key, sizeof key, *out);
    if (!*out)
        code = create(session, &key, fd, out);
    else if ((*out)->users++ == 0)
        unidle(session, *out);
    pthread_mutex_unlock(&session->lock);
    if (!code)
        *address = (*out)->pages + key.offset % page_size();
    return code;
}

static void destroy(slotcomm_session *session, struct mapping *mapping) {
    HASH_DEL(session->mappings, mapping);
    munmap(mapping->pages, mapping->size);
    free(mapping);
}

static void keep_idle(slotcomm_session *session, struct mapping *mapping) {
    DL_APPEND(session->idle_mappings, mapping);
    if (++session->idle_mapping_count > MAX_IDLE_MAPPINGS) {
        struct mapping *oldest = session->idle_mappings;
        unidle(session, oldest);
        destroy(session, oldest);
    }
}

void mapping_put(slotcomm_session *session, struct mapping *mapping) {
    if (!mapping)
        return;
    pthread_mutex_lock(&session->lock);
    if (--mapping->users == 0)
        (mapping->key.whole ? keep_idle : destroy)(session, mapping);
    pthread_mutex_unlock(&session->lock);
}

void mappings_free(slotcomm_session *session) {
    while (session->mappings)
        destroy(session, session->mappings);
}
