/* What a token's 36 bytes hold. */
#pragma once

#include "proto/address.h"
#include <slotcomm/slot.h>
#include <string.h>

struct secret {
    uint8_t bytes[16];
};

struct token {
    uint8_t magic[2];
    struct address owner;
    struct secret secret;
};
_Static_assert(sizeof(struct token) == sizeof(slotcomm_token), "a token is exactly 36 bytes");

struct token token_make(const struct address *owner, const struct secret *secret);
int token_check(const struct token *token);
void token_to_text(const struct token *token, char text[SLOTCOMM_TOKEN_TEXT_SIZE]);
int token_from_text(const char *text, struct token *out);
