/* The daemon's lasting state: versioned, pointer-free records in a memfd of its own. Objects keep
 * their plain fields here and nowhere else, and name each other by record number, so the store is
 * always current and needs no save step. */
#pragma once

#include "proto/fate.h"
#include "proto/token.h"

enum record_kind {
    RECORD_FREE,
    RECORD_SESSION,
    RECORD_SEGMENT,
    RECORD_SLOT,
    RECORD_GRANT,
    RECORD_MEMBERSHIP,
    RECORD_CLAIM, /* a lock's holder or waiter */
};

struct session_record {
    struct identity who;
    uint32_t uid;
};

struct segment_record {
    uint64_t id, size;
};

struct slot_record {
    uint64_t id, size;
    uint64_t header_offset, data_offset;
    struct identity owner;
    uint32_t segment, uid;
    uint8_t kind, fate;
};

struct grant_record {
    struct secret secret;
    uint32_t slot, access;
};

struct membership_record {
    uint64_t group;
    uint32_t session, rank, handle;
};

/* What describes this run of the daemon. */
struct store_header {
    char magic[8];
    uint32_t version;
    uint32_t used; /* records from here on were never taken */
    uint64_t incarnation;
    uint64_t last_id;
    uint64_t started_at;    /* on the monotonic clock */
    struct address address; /* as tokens and peers name this daemon */
};

extern struct store_header *store;

int store_open(void);
void store_close(void);

/* Gives the zeroed body of a new record, tied to `object`. */
void *store_add(enum record_kind kind, void *object);
void store_remove(void *body);
uint32_t store_number(const void *body);

/* Unique within this run, counting from 1. */
uint64_t store_new_id(void);

/* The object of the first record of a kind from `*cursor` on, which moves past it; or NULL. */
void *store_next(enum record_kind kind, uint64_t *cursor);

/* A sealed memfd of `size` bytes that no other user can reopen for writing. Gives it or an error.
 */
int sealed_memfd(const char *name, size_t size);
/* Maps part of one; NULL sets errno. */
void *map_shared(int fd, size_t offset, size_t size);

/* Charges keep the count of objects below this. */
enum { STORE_CAPACITY = 1 << 24 };
