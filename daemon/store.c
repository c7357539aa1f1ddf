#include "daemon/store.h"

#include "daemon/log.h"
#include "proto/error.h"
#include <fcntl.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { STORE_VERSION = 1 };

struct record {
    uint32_t kind;
    uint32_t next_free;
    union {
        struct session_record session;
        struct segment_record segment;
        struct slot_record slot;
        struct grant_record grant;
        struct membership_record membership;
        uint8_t room[120];
    } body;
};
_Static_assert(sizeof(struct record) == 128, "the stored layout has a version");
_Static_assert(sizeof(struct store_header) <= sizeof(struct record), "it takes record 0");

#define STORE_SIZE ((size_t)STORE_CAPACITY * sizeof(struct record))

struct store_header *store;
static struct record *records;
static void **objects; /* by record number */
static size_t object_capacity;
static uint32_t first_free;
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

int store_open(void) {
    store_fd = sealed_memfd("slotcomm-store", STORE_SIZE);
    if (store_fd < 0)
        return store_fd;
    records = map_shared(store_fd, 0, STORE_SIZE);
    if (!records)
        return fail_system("map the store");
    store = (struct store_header *)records;
    *store = (struct store_header){
        .magic = "slotcom", .version = STORE_VERSION, .used = 1, .started_at = now_ns()};
    randombytes_buf(&store->incarnation, sizeof store->incarnation);
    return 0;
}

void store_close(void) {
    if (records)
        munmap(records, STORE_SIZE);
    close(store_fd);
    free((void *)objects);
}

void *store_add(enum record_kind kind, void *object) {
    uint32_t number = first_free;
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

void store_remove(void *body) {
    uint32_t number = store_number(body);
    records[number] = (struct record){.kind = RECORD_FREE, .next_free = first_free};
    objects[number] = NULL;
    first_free = number;
}

uint64_t store_new_id(void) {
    return ++store->last_id;
}

void *store_next(enum record_kind kind, uint64_t *cursor) {
    for (*cursor = MAX(*cursor, 1); *cursor < store->used; ++*cursor)
        if (records[*cursor].kind == kind)
            return objects[(*cursor)++];
    return NULL;
}
