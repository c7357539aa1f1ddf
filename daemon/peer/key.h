/* The cluster key, a second one during a rotation, and what two daemons derive from it for one
 * link. */
#pragma once

#include "daemon/config.h"
#include "proto/token.h"
#include "proto/value.h"

enum { NONCE_SIZE = 32 };
enum side { SIDE_DIALLER, SIDE_ACCEPTOR };

struct link_key {
    uint8_t sealing[32];
    struct secret cookie; /* marks the link's messages on the fabric */
};

/* After an error the earlier keys stay. */
int keys_load(char *const files[MAX_KEYS]);
/* Checks that the files still hold the keys in use. */
int keys_verify(char *const files[MAX_KEYS]);
size_t keys_count(void);

/* Both nonces are fresh, so nothing sealed for an earlier link opens. */
struct link_key key_derive(size_t which, const uint8_t nonces[2][NONCE_SIZE]);

/* Puts a MAC over the address and the rest of the secret in the secret's last four bytes. */
void key_stamp(const struct address *owner, struct secret *secret);
bool key_has_stamped(const struct address *owner, const struct secret *secret);

/* Each side seals one message. Both append to `out`. */
void key_seal(const struct link_key *key, enum side sender, struct bytes plain, struct buffer *out);
bool key_unseal(const struct link_key *key, enum side sender, struct bytes sealed,
                struct buffer *out);
