/* Slots are ranges of bytes, here or on another node. Tokens grant access to them. */
#ifndef SLOTCOMM_SLOT_H
#define SLOTCOMM_SLOT_H

#include <slotcomm/base.h>

typedef struct slotcomm_slot_options {
    size_t struct_size;
    /* Take pages only when they are first touched. Default: reserve them all now. */
    bool lazy;
    /* Once it is published, it outlives this handle and this process, until its name is removed. */
    bool persistent;
} slotcomm_slot_options;

#define SLOTCOMM_SLOT_OPTIONS(...)                                                                 \
    { .struct_size = sizeof(slotcomm_slot_options), __VA_ARGS__ }

typedef enum slotcomm_access { SLOTCOMM_READ = 1, SLOTCOMM_READ_WRITE = 3 } slotcomm_access;

/* Whoever holds a token has the access that it grants, on any node, until it is revoked. */
typedef struct slotcomm_token {
    uint8_t bytes[36];
} slotcomm_token;

/* Room for a token's text and its terminating NUL. */
#define SLOTCOMM_TOKEN_TEXT_SIZE 73

/* Zeroed memory that the daemon owns, aligned to at least 64 bytes. The size may be 0. */
SLOTCOMM_API int slotcomm_alloc(slotcomm_session *session, size_t size,
                                const slotcomm_slot_options *options, slotcomm_slot **out);

/* Makes any memory a source or destination of the caller's transfers. It cannot be promoted. */
SLOTCOMM_API int slotcomm_wrap(slotcomm_session *session, void *data, size_t size,
                               slotcomm_slot **out);

/* Turns private, writable memory (heap, mmap or globals, but not the stack) into daemon-owned
 * memory, at the same address and with the same bytes. The enclosing pages move with it, so no
 * other thread may write them during this call or the release, which makes them private again. */
SLOTCOMM_API int slotcomm_adopt(slotcomm_session *session, void *data, size_t size,
                                slotcomm_slot **out);

/* NULL unless the bytes are mapped in this process. */
SLOTCOMM_API void *slotcomm_slot_data(const slotcomm_slot *slot);
SLOTCOMM_API size_t slotcomm_slot_size(const slotcomm_slot *slot);

/* Waits for the caller's transfers on the slot, whatever the time limit, and frees the handle even
 * if it reports that one of them failed. After the owner's release, every other handle of the slot
 * gives SLOTCOMM_ESTALE. NULL is ignored. */
SLOTCOMM_API int slotcomm_release(slotcomm_slot *slot);

/* Makes a new token for a slot that the caller allocated or adopted. */
SLOTCOMM_API int slotcomm_promote(slotcomm_slot *slot, slotcomm_access access, slotcomm_token *out);

/* Ends one token of the slot: imports of it fail, and so do new calls on handles that came from
 * it. Other tokens are unaffected. */
SLOTCOMM_API int slotcomm_revoke(slotcomm_slot *slot, const slotcomm_token *token);

SLOTCOMM_API int slotcomm_import(slotcomm_session *session, const slotcomm_token *token,
                                 slotcomm_slot **out);

/* The text is one word of letters and digits. Reading ignores case and surrounding white space. */
SLOTCOMM_API int slotcomm_token_to_text(const slotcomm_token *token,
                                        char text[SLOTCOMM_TOKEN_TEXT_SIZE]);
SLOTCOMM_API int slotcomm_token_from_text(const char *text, slotcomm_token *out);

#endif
