/* Control messages, between a client and its daemon and between daemons.
 *
 * A frame is a 32-bit length, then pairs of msgpack values: a field's number and its value. Zero
 * fields are left out and unknown ones skipped, so a minor version can add fields. */
#pragma once

#include "proto/fate.h"
#include "proto/token.h"
#include "proto/value.h"

/* After each: the fields of the request, then those of its reply. A reply repeats `id`; a request
 * whose id is 0 gets none. A failed one has `error` and `text`. "place" stands for what locates a
 * slot: who, access, size, and offset, and either route and key (the link) or a descriptor with
 * slot, segment, extent and header. Numbers are part of the protocol, so new types go at the end of
 * their half. */
enum message_type {
    MESSAGE_REPLY = 1,
    MESSAGE_HELLO,   /* version -> version, who, flag (it outlasts a restart), the page's descriptor
                      */
    MESSAGE_GOODBYE, /* -> */
    MESSAGE_ALLOC,   /* handle, size, kind -> place */
    MESSAGE_ADOPT,   /* handle, size, offset (the address), flag (start a new mirror) -> place */
    MESSAGE_PROMOTE, /* handle, access -> token */
    MESSAGE_REVOKE,  /* token, handle (or 0 for any of the session's slots) -> */
    MESSAGE_IMPORT,  /* handle, token -> place */
    MESSAGE_RELEASE, /* handle -> */
    MESSAGE_LANE,    /* handle of the slot that holds it -> */
    MESSAGE_KICK, /* handle of a lane that the daemon has stopped watching; or flag, for the desk */
    MESSAGE_JOIN, /* handle, text, rank, size, token, address, timeout -> roster descriptor;
                     an error with flag asks to try again, at address if that is set */
    MESSAGE_LEAVE,    /* handle, flag (only call off a meeting that has not formed) -> */
    MESSAGE_INSPECT,  /* text, offset (a cursor) -> data (a page of a table), offset (0 at the end)
                       */
    MESSAGE_PETITION, /* handle of a mapped slot, data (an op and its preface) -> kind (answer) */
    MESSAGE_RUNG,     /* handle of a watched slot that the client has changed, or 0 */
    MESSAGE_FORGET,   /* key (a pattern's number) */
    MESSAGE_EVENTS,   /* -> the event descriptor */
    MESSAGE_PUBLISH,  /* handle, text, flag (replace), kind (audience), key (gid), access -> */
    MESSAGE_LOOK_UP,  /* address, text, access, kind (whose), key (uid), or flag (scratch) -> token;
                             an error with address asks to try again there */
    MESSAGE_REMOVE,   /* text, kind (whose), key (uid) -> */
    MESSAGE_END,      /* key (a session's mark) -> */

    PEER_NONCE = 64,  /* data */
    PEER_SEALED,      /* data: a sealed PEER_CARD, or nothing if the other's did not open */
    PEER_CARD,        /* version, who, address (as dialled), text (provider), data (fabric name),
                         route (it prefers the link), kind (the acceptor's verdict),
                         key (the bond to resume), size (it has a store) */
    PEER_IMPORT,      /* handle, token */
    PEER_IMPORTED,    /* handle, who, access, size, key, offset, slot (its notice), header (its
  skew); or error, text */
    PEER_REVOKED,     /* handle, kind (a fate) */
    PEER_DROPPED,     /* handle */
    PEER_WRITER_DIED, /* handle, who */
    PEER_JOIN,        /* token (the inbox, which names the join), user, text, rank, size, who,
                         timeout */
    PEER_WITHDRAW,    /* token, user, text, kind (a fate) */
    PEER_JOIN_FAILED, /* token, error, text */
    PEER_ROSTER,      /* key (the group), data (its members) */
    PEER_GONE,        /* key, rank or flag (all of that node), kind (a fate), offset (progress) */
    PEER_NUDGE,       /* key (a session) */
    PEER_FORGET,      /* key (a session), slot (its pattern's number, or 0 if it has ended) */
    PEER_LOOK_UP,     /* id, user, data (gids), and the fields of MESSAGE_LOOK_UP */
    PEER_FOUND,       /* id, token; or error, text */
    PEER_PAUSE,       /* see daemon/peer/resume.h */
    PEER_PAUSED,
    PEER_PARTING,
    PEER_RESUME,
    PEER_ROLL_CALL, /* key (a group): asks for a PEER_GONE for each rank there that has gone */
    PEER_HOSTING,   /* key (a session): asks for a PEER_FORGET once that has ended */
};

enum slot_kind { SLOT_ALLOCATED, SLOT_ADOPTED, SLOT_INTERNAL, SLOT_PERSISTENT, SLOT_KIND_COUNT };

/* A field's number is its position here, so new fields go at the end. */
#define MESSAGE_FIELDS(NUMBER, FIXED, BYTES)                                                       \
    NUMBER(type)                                                                                   \
    NUMBER(id)                                                                                     \
    NUMBER(version)                                                                                \
    NUMBER(error) /* a SLOTCOMM_E* code, negated */                                                \
    BYTES(text)                                                                                    \
    BYTES(data)                                                                                    \
    FIXED(token, struct token)                                                                     \
    FIXED(who, struct identity)                                                                    \
    FIXED(address, struct address)                                                                 \
    NUMBER(handle)                                                                                 \
    NUMBER(kind)                                                                                   \
    NUMBER(flag)                                                                                   \
    NUMBER(access)                                                                                 \
    NUMBER(size)                                                                                   \
    NUMBER(offset)                                                                                 \
    NUMBER(slot)                                                                                   \
    NUMBER(segment)                                                                                \
    NUMBER(extent) /* set if the segment is to be mapped whole */                                  \
    NUMBER(header)                                                                                 \
    NUMBER(route)                                                                                  \
    NUMBER(key)                                                                                    \
    NUMBER(user)                                                                                   \
    NUMBER(rank)                                                                                   \
    NUMBER(timeout) /* milliseconds */                                                             \
    NUMBER(has_descriptor)

#define DECLARE_NUMBER(name) uint64_t name;
#define DECLARE_FIXED(name, type) type name;
#define DECLARE_BYTES(name) struct bytes name;
struct message {
    MESSAGE_FIELDS(DECLARE_NUMBER, DECLARE_FIXED, DECLARE_BYTES)
};

static inline struct bytes bytes_of(const char *text) {
    return (struct bytes){text, strlen(text)};
}

static inline bool bytes_spell(struct bytes bytes, const char *text) {
    return bytes.size == strlen(text) && (!bytes.size || memcmp(bytes.data, text, bytes.size) == 0);
}

/* Arguments for "%.*s". */
#define BYTES_AS_TEXT(bytes) (int)(bytes).size, (bytes).size ? (const char *)(bytes).data : ""

/* Appends one frame; false if memory ran out. */
bool frame_encode(struct buffer *out, const struct message *message);

/* Gives the size of the first frame, 0 if it is incomplete, or an error. The message's `text` and
 * `data` point into the frame. */
ssize_t frame_decode(const uint8_t *data, size_t size, size_t limit, struct message *out);

/* Turns the current error into a message's fields, and back. */
void message_set_error(struct message *message, int code);
int message_error(const struct message *message);

/* Refuses another major version; `other` says who has it. */
int version_check(uint64_t version, const char *other);

/* Refuses what cannot be the name of a slot. */
int name_check(struct bytes name);
