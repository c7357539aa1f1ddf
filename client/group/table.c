#include "client/group/table.h"

#include "client/core/blame.h"
#include "client/core/counts.h"
#include "client/core/wait.h"
#include <inttypes.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#define KEY_SIZE offsetof(struct listing, token)

struct entry {
    struct listing listing;
    bool doomed;
    UT_hash_handle hh;
};

struct doomed {
    struct listing listing;
    bool announced;
};

static struct entry *find(slotcomm_group *group, uint64_t tag, uint64_t key) {
    struct entry *entry;
    struct listing name;
    memset(&name, 0, sizeof name);
    name.tag = tag;
    name.key = key;
    HASH_FIND(hh, group->entries, &name, KEY_SIZE, entry);
    return entry;
}

static void erase(slotcomm_group *group, struct entry *entry) {
    HASH_DEL(group->entries, entry);
    free(entry);
}

bool table_has(slotcomm_group *group, uint64_t tag, uint64_t key) {
    pthread_mutex_lock(&group->lock);
    bool has = find(group, tag, key);
    pthread_mutex_unlock(&group->lock);
    return has;
}

int table_add(slotcomm_group *group, const struct listing *listing) {
    struct entry *entry = calloc(1, sizeof *entry);
    if (!entry)
        return fail_no_memory();
    entry->listing = *listing;
    pthread_mutex_lock(&group->lock);
    HASH_ADD(hh, group->entries, listing, KEY_SIZE, entry);
    bool added = entry->hh.tbl;
    pthread_mutex_unlock(&group->lock);
    if (added)
        return 0;
    free(entry);
    return fail_no_memory();
}

void table_remove(slotcomm_group *group, const struct listing *listing) {
    pthread_mutex_lock(&group->lock);
    struct entry *entry = find(group, listing->tag, listing->key);
    if (entry && memcmp(&entry->listing.token, &listing->token, sizeof listing->token) == 0)
        erase(group, entry);
    pthread_mutex_unlock(&group->lock);
}

int table_copy_doomed(slotcomm_group *group, uint64_t tag, struct buffer *out) {
    if (likely(!atomic_load(&group->has_doomed)))
        return 0;
    int code = 0;
    pthread_mutex_lock(&group->lock);
    struct doomed *doomed = (struct doomed *)group->doomed.memory;
    for (size_t i = 0; !code && i < group->doomed.end / sizeof *doomed; i++)
        if (doomed[i].listing.tag == tag) {
            doomed[i].announced = true;
            code = buffer_append(out, &doomed[i].listing, sizeof doomed[i].listing)
                       ? 0
                       : fail_no_memory();
        }
    pthread_mutex_unlock(&group->lock);
    return code;
}

void table_forget_doomed(slotcomm_group *group, uint64_t tag) {
    pthread_mutex_lock(&group->lock);
    struct doomed *doomed = (struct doomed *)group->doomed.memory;
    size_t kept = 0;
    for (size_t i = 0; i < group->doomed.end / sizeof *doomed; i++)
        if (doomed[i].listing.tag != tag || !doomed[i].announced)
            doomed[kept++] = doomed[i];
    group->doomed.end = kept * sizeof *doomed;
    atomic_store(&group->has_doomed, kept != 0);
    pthread_mutex_unlock(&group->lock);
}

void table_free(slotcomm_group *group) {
    while (group->entries)
        erase(group, group->entries);
    buffer_free(&group->doomed);
}

/* On success the group is locked. */
static int lock_entry(slotcomm_group *group, uint64_t tag, uint64_t key, struct entry **out) {
    int code = group_check(group);
    if (code)
        return code;
    pthread_mutex_lock(&group->lock);
    if ((*out = find(group, tag, key)))
        return 0;
    pthread_mutex_unlock(&group->lock);
    return fail(SLOTCOMM_ENOKEY,
                "the key %" PRIu64 " is unknown under tag %" PRIu64
                "; some rank must offer it in an "
                "exchange under that tag, and it must not be dropped or destroyed",
                key, tag);
}

int slotcomm_lookup(slotcomm_group *group, uint64_t tag, uint64_t key, slotcomm_slot **out) {
    struct entry *entry;
    int code = out ? lock_entry(group, tag, key, &entry) : fail_null("out");
    if (code)
        return code;
    struct listing listing = entry->listing;
    pthread_mutex_unlock(&group->lock);
    code = slot_obtain(group->session,
                       (struct message){.type = MESSAGE_IMPORT, .token = listing.token},
                       WAIT_LIMITED, NULL, out);
    enum fate owner = atomic_load(&member_of(group, (int)listing.rank)->fate);
    if (code && (owner == FATE_DIED || owner == FATE_NODE_LOST))
        return blame_rank(group->session, group->party.roster, listing.rank);
    if (!code && (code = slot_expose_to(*out, &group->party))) {
        slot_discard(*out);
        *out = NULL;
    }
    return code;
}

int slotcomm_drop(slotcomm_group *group, uint64_t tag, uint64_t key) {
    struct entry *entry;
    int code = lock_entry(group, tag, key, &entry);
    if (code)
        return code;
    erase(group, entry);
    pthread_mutex_unlock(&group->lock);
    return 0;
}

int slotcomm_destroy(slotcomm_group *group, uint64_t tag, uint64_t key) {
    struct entry *entry;
    int code = lock_entry(group, tag, key, &entry);
    if (code)
        return code;
    entry->doomed =
        entry->doomed || buffer_append(&group->doomed, &(struct doomed){entry->listing, false},
                                       sizeof(struct doomed));
    atomic_store(&group->has_doomed, true);
    code = entry->doomed ? 0 : fail_no_memory();
    pthread_mutex_unlock(&group->lock);
    return code;
}
