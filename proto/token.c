#include "proto/token.h"

#include "proto/error.h"
#include <ctype.h>

static const uint8_t MAGIC[2] = {0x5c, 0x01}; /* the second byte is the format's version */
static const char DIGITS[] = "0123456789abcdef";

struct token token_make(const struct address *owner, const struct secret *secret) {
    return (struct token){{MAGIC[0], MAGIC[1]}, *owner, *secret};
}

int token_check(const struct token *token) {
    if (memcmp(token->magic, MAGIC, sizeof MAGIC) != 0)
        return fail(SLOTCOMM_ETOKEN, "the token is malformed; pass on all 36 bytes that "
                                     "slotcomm_promote gave, unchanged");
    return 0;
}

void token_to_text(const struct token *token, char text[SLOTCOMM_TOKEN_TEXT_SIZE]) {
    const uint8_t *bytes = (const uint8_t *)token;
    for (size_t i = 0; i < sizeof *token; i++) {
        *text++ = DIGITS[bytes[i] >> 4];
        *text++ = DIGITS[bytes[i] & 15];
    }
    *text = '\0';
}

int token_from_text(const char *text, struct token *out) {
    static const char SPACE[] = " \t\r\n", BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    text += strspn(text, SPACE);
    size_t digits = strspn(text, "0123456789abcdefABCDEF");
    if (digits != 2 * sizeof *out || text[digits + strspn(text + digits, SPACE)])
        return fail(SLOTCOMM_ETOKEN,
                    "the token is malformed: its text must be %zu hexadecimal digits and nothing "
                    "else, and this one begins with %zu; copy it whole",
                    2 * sizeof *out, digits);
    uint8_t *bytes = (uint8_t *)out;
    for (size_t i = 0; i < sizeof *out; i++, text += 2)
        bytes[i] = (uint8_t)((strchr(DIGITS, tolower(text[0])) - DIGITS) << 4 |
                             (strchr(DIGITS, tolower(text[1])) - DIGITS));
    return token_check(out);
}
