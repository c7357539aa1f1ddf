#include "daemon/store.h"

#include "daemon/keeper.h"
#include "daemon/log.h"
#include "proto/error.h"
#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct record {
    uint32_t kind;
    union {
        uint32_t next_free;
        uint32_t has_annex;
    };
    union {
        struct session_record session;
        struct segment_record segment;
        struct slot_record slot;
        struct grant_record grant;
        struct membership_record membership;
        uint8_t room[RECORD_ROOM];
    } body;
};
_Static_assert(sizeof(struct record) == 128, "the stored layout has a version");
_Static_assert(sizeof(struct store_header) <= sizeof(struct record), "it takes record 0");

#define STORE_SIZE ((size_t)STORE_CAPACITY * sizeof(struct record))
/* The file is sparse, so each record's annex can have a place of its own. */
#define ANNEX_SIZE (UINT64_C(1) << 38)
#define FILE_SIZE (STORE_CAPACITY * ANNEX_SIZE)
_Static_assert(STORE_SIZE <= ANNEX_SIZE, "the records take the annex of record 0");

struct store_header *store;
static struct record *records;
static void **objects; /* by record number */
static size_t object_capacity;
static uint32_t first_free;
static bool reviving;
static int store_fd = -1;

int sealed_memfd(const char *name, size_t size) {
    int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return fail_system("create memory in the daemon");
    if (ftruncate(fd, (off_t)size) || fchmod(fd, S_IRUSR) ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)) {
        int code = fail_system("size memory in the daemon");
        close(fd);
        return code;
    }
    return fd;
}

void *map_shared(int fd, size_t offset, size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
    return memory == MAP_FAILED ? NULL : memory;
}

static int map_records(void) {
    records = map_shared(store_fd, 0, STORE_SIZE);
    store = (struct store_header *)records;
    return records ? 0 : fail_system("map the store");
}

static int create(void) {
    store_fd = sealed_memfd("slotcomm-store", FILE_SIZE);
    int code = store_fd < 0 ? store_fd : map_records();
    if (code)
        return code;
    *store = (struct store_header){
        .magic = "slotcom", .version = STORE_VERSION, .used = 1, .started_at = now_ns()};
    randombytes_buf(&store->incarnation, sizeof store->incarnation);
    keeper_keep(store_fd, &(uint64_t){KEEPER_STORE_TAG});
    return 0;
}

int store_open(void) {
    store_fd = keeper_take(&(uint64_t){KEEPER_STORE_TAG});
    if (store_fd < 0)
        return create();
    int code = map_records();
    if (code)
        return code;
    if (store->version != STORE_VERSION)
        return fail(SLOTCOMM_EPROTOCOL,
                    "the state that systemd has kept is of version %u, and this daemon reads "
                    "version %u; it is untouched, so install the release that wrote it, or discard "
                    "it with `systemctl stop slotcommd`",
                    store->version, STORE_VERSION);
    /* The last run may have died after it had counted a record and before it touched it. */
    off_t written = lseek(store_fd, 0, SEEK_HOLE) / (off_t)sizeof *records;
    if (!store->used || store->used > MIN(written + 1, STORE_CAPACITY))
        return fail(SLOTCOMM_EPROTOCOL, "the state that systemd has kept is damaged; discard it "
                                        "with `systemctl stop slotcommd`");
    store->started_at = now_ns();
    reviving = true;
    object_capacity = store->used;
    objects = (void **)must(calloc(object_capacity, sizeof *objects));
    return 0;
}

void store_close(void) {
    if (records)
        munmap(records, STORE_SIZE);
    close(store_fd);
    free((void *)objects);
    objects = NULL;
}

void *store_add(enum record_kind kind, void *object) {
    /* Until the sweep, old records may still name one that is free. */
    uint32_t number = reviving ? 0 : first_free;
    if (number)
        first_free = records[number].next_free;
    else if ((number = store->used++) == STORE_CAPACITY)
        log_out_of_memory();
    if (number >= object_capacity) {
        object_capacity = 2 * (size_t)number;
        objects = must(reallocarray((void *)objects, object_capacity, sizeof *objects));
    }
    objects[number] = object;
    memset(&records[number], 0, sizeof *records);
    records[number].kind = kind;
    return &records[number].body;
}

uint32_t store_number(const void *body) {
    return (uint32_t)(CONTAINER_OF(body, const struct record, body) - records);
}

static off_t annex_of(const void *body) {
    return (off_t)(store_number(body) * ANNEX_SIZE);
}

void store_remove(void *body) {
    uint32_t number = store_number(body);
    records[number].kind = RECORD_FREE;
    store_order();
    if (records[number].has_annex)
        must(!fallocate(store_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, annex_of(body),
                        ANNEX_SIZE));
    records[number] = (struct record){.kind = RECORD_FREE, .next_free = first_free};
    objects[number] = NULL;
    first_free = number;
}

uint64_t store_new_id(void) {
    return ++store->last_id;
}

void *store_next(enum record_kind kind, uint64_t *cursor) {
    for (*cursor = MAX(*cursor, 1); *cursor < store->used; ++*cursor)
        if (records[*cursor].kind == kind && objects[*cursor])
            return objects[(*cursor)++];
    return NULL;
}

void *store_object(enum record_kind kind, uint32_t number) {
    return number && number < store->used && records[number].kind == kind ? objects[number] : NULL;
}

void store_write_annex(void *body, size_t offset, struct bytes bytes) {
    if (!keeper_is_there())
        return;
    records[store_number(body)].has_annex = true;
    must(range_fits(offset, bytes.size, ANNEX_SIZE) &&
         pwrite(store_fd, bytes.data, bytes.size, annex_of(body) + (off_t)offset) ==
             (ssize_t)bytes.size);
}

bool store_read_annex(const void *body, void *into, size_t size) {
    ssize_t got = 0;
    for (size_t done = 0; done < size; done += (size_t)got)
        if ((got = pread(store_fd, (char *)into + done, size - done,
                         annex_of(body) + (off_t)done)) <= 0)
            return false;
    return true;
}

void store_revive(enum record_kind kind, void *(*revive)(void *body)) {
    for (uint32_t number = 1; number < store->used; number++)
        if (records[number].kind == kind && !objects[number]) {
            void *object = revive(&records[number].body); /* which may move `objects` */
            objects[number] = object;
        }
}

bool store_flags_are_sound(const bool *first, const bool *last) {
    for (const uint8_t *byte = (const uint8_t *)first; byte <= (const uint8_t *)last; byte++)
        if (*byte > 1)
            return false;
    return true;
}

static int take_if(uint64_t *tag, mode_t type, uint64_t least) {
    struct stat status;
    int fd = keeper_take(tag);
    if (fd < 0 || (fstat(fd, &status) == 0 && (status.st_mode & S_IFMT) == type &&
                   (uint64_t)status.st_size >= least))
        return fd;
    close(fd);
    keeper_drop(tag);
    return -1;
}

int store_take_memory(uint64_t *tag, uint64_t least_size) {
    return take_if(tag, S_IFREG, least_size);
}

int store_take_socket(uint64_t *tag) {
    return take_if(tag, S_IFSOCK, 0);
}

void store_sweep(void) {
    reviving = false;
    first_free = 0;
    for (uint32_t number = store->used - 1; number; number--) {
        if (records[number].kind == RECORD_FREE)
            records[number].has_annex = false;
        if (!objects[number])
            store_remove(&records[number].body);
    }
}
