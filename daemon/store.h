/* The daemon's lasting state: versioned, pointer-free records in a memfd of its own. Objects keep
 * their plain fields here, and name each other by record number, so the store is always current and
 * needs no save step. A run can die between any two writes, so the next one drops what is half
 * made.
 *
 * Any change to a record's layout, here or in its module, needs a new STORE_VERSION. */
#pragma once

#include "proto/fate.h"
#include "proto/token.h"
#include "proto/value.h"

enum { STORE_VERSION = 2 };

enum record_kind {
    RECORD_FREE,
    RECORD_SESSION,
    RECORD_SEGMENT,
    RECORD_SLOT,
    RECORD_GRANT,
    RECORD_MEMBERSHIP,
    RECORD_CLAIM, /* a lock's holder or waiter */
    RECORD_NAME,
    RECORD_HANDLE,
    RECORD_LANE,
    RECORD_PROMISE,
    RECORD_PEER,
    RECORD_EXPORT,
    RECORD_LESSON,
    RECORD_GROUP,
};

enum { RECORD_ROOM = 120 };
#define FITS_A_RECORD(type) _Static_assert(sizeof(type) <= RECORD_ROOM, "it lies in the store")

struct session_record {
    struct identity who;
    uint32_t uid;
    uint32_t mirror;    /* the segment of its adopted pages, or 0 */
    uint64_t adoptions; /* ever made in that mirror */
    uint64_t socket_tag, page_tag, events_tag;
    bool has_page;
    bool has_process;              /* its pid means something here */
    bool mid_request, mid_replies; /* only this run could go on with the socket's stream */
    uint8_t serving;               /* the first request in the socket has been begun */
};

struct segment_record {
    uint64_t id, size;
    uint64_t tag;
    bool mapped_whole;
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

/* Its annex holds the group's name. */
struct membership_record {
    uint64_t group;    /* 0 until it has joined */
    uint64_t request;  /* the join, until that is answered */
    uint64_t deadline; /* on the monotonic clock */
    uint32_t session, inbox, rank, size, handle;
    struct token token;
    struct address rendezvous;
    uint8_t unused;
};
FITS_A_RECORD(struct membership_record);

/* The first two fields are the same in every version. */
struct store_header {
    char magic[8];
    uint32_t version;
    uint32_t used;        /* records from here on were never taken */
    uint64_t incarnation; /* lasts as long as the store */
    uint64_t last_id;
    uint64_t started_at;    /* this run, on the monotonic clock */
    struct address address; /* as tokens and peers name this daemon */
    uint64_t listener_tag;
    struct address records_address; /* what `address` was when the records were made */
};

extern struct store_header *store;

/* Takes up the store that systemd has kept, or else makes one. */
int store_open(void);
void store_close(void);

/* Gives the zeroed body of a new record, tied to `object`. */
void *store_add(enum record_kind kind, void *object);
void store_remove(void *body);
uint32_t store_number(const void *body);

/* Unique within the store, counting from 1. */
uint64_t store_new_id(void);

/* The object of the first record of a kind from `*cursor` on, which moves past it; or NULL. */
void *store_next(enum record_kind kind, uint64_t *cursor);
/* NULL unless the record is of that kind and has an object. */
void *store_object(enum record_kind kind, uint32_t number);

/* A record's annex holds bytes of any length, but only for a later run to read. */
void store_write_annex(void *body, size_t offset, struct bytes bytes);
bool store_read_annex(const void *body, void *into, size_t size);

/* Calls `revive` for each record of a kind that the last run left. It gives the record's new
 * object, or NULL. store_sweep then frees the records that are left without one. */
void store_revive(enum record_kind kind, void *(*revive)(void *body));
void store_sweep(void);

/* A stray write may be what ended the last run, and a record that crashed this one would crash all
 * later ones. So `revive` refuses a record that cannot be true, with the help of these. The first
 * looks at adjacent flags; the others are keeper_take for a descriptor that is what it should be.
 */
bool store_flags_are_sound(const bool *first, const bool *last);
int store_take_memory(uint64_t *tag, uint64_t least_size);
int store_take_socket(uint64_t *tag);

/* Keeps the compiler from moving a write to the store past one that depends on it. */
static inline void store_order(void) {
    atomic_signal_fence(memory_order_seq_cst);
}

/* A sealed memfd of `size` bytes that no other user can reopen for writing. Gives it or an error.
 */
int sealed_memfd(const char *name, size_t size);
/* Maps part of one; NULL sets errno. */
void *map_shared(int fd, size_t offset, size_t size);

/* Charges keep the count of objects below this. */
enum { STORE_CAPACITY = 1 << 24 };
