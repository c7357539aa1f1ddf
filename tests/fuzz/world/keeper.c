#include "daemon/keeper.h"

#include "daemon/store.h"
#include "tests/fuzz/world/stand_in.h"
#include <fcntl.h>

enum { CAPACITY = 64 };

static struct entry {
    struct kept kept;
    bool taken;
} entries[CAPACITY];
static size_t count;

static struct entry *find(uint64_t tag) {
    for (size_t i = 0; i < count; i++)
        if (entries[i].kept.tag == tag)
            return &entries[i];
    return NULL;
}

const struct kept *kept_at(size_t index) {
    return index < count ? &entries[index].kept : NULL;
}

bool keeper_is_there(void) {
    return true;
}

size_t keeper_count(void) {
    return count;
}

size_t keeper_capacity(void) {
    return CAPACITY;
}

void keeper_keep(int fd, uint64_t *tag) {
    if (count == CAPACITY)
        return;
    *tag = *tag ?: KEEPER_STORE_TAG + store_new_id();
    entries[count++] = (struct entry){.kept = {*tag, fcntl(fd, F_DUPFD_CLOEXEC, 0)}};
}

void keeper_drop(uint64_t *tag) {
    struct entry *entry = find(*tag);
    *tag = 0;
    if (entry) {
        close(entry->kept.fd);
        *entry = entries[--count];
    }
}

int keeper_take(uint64_t *tag) {
    struct entry *entry = find(*tag);
    if (!entry || entry->taken) {
        *tag = 0;
        return -1;
    }
    entry->taken = true;
    return fcntl(entry->kept.fd, F_DUPFD_CLOEXEC, 0);
}

void keeper_sweep(void) {
    for (size_t i = count; i-- > 0;)
        if (!entries[i].taken)
            keeper_drop(&(uint64_t){entries[i].kept.tag});
}
