#include "daemon/peer/key.h"

#include "daemon/log.h"
#include "proto/error.h"
#include <fcntl.h>
#include <sodium.h>
#include <sys/stat.h>

_Static_assert(sizeof((struct link_key *)0)->sealing == crypto_secretbox_KEYBYTES, "a whole key");

enum { KEY_SIZE = crypto_generichash_KEYBYTES, STAMP_SIZE = 4 };

static struct keyring {
    size_t count;
    uint8_t keys[MAX_KEYS][KEY_SIZE];
} in_use;

static int parse(const char *path, const char *text, size_t size, uint8_t key[KEY_SIZE]) {
    static const char IGNORED[] = " \t\r\n\xef\xbb\xbf"; /* white space and a byte-order mark */
    size_t length = 0;
    if (sodium_hex2bin(key, KEY_SIZE, text, size, IGNORED, &length, NULL) == 0 &&
        length == KEY_SIZE)
        return 0;
    return fail(SLOTCOMM_EINVAL,
                "the key file %s must hold %d hexadecimal digits and nothing else; make one with "
                "`slotcomm keygen FILE`",
                path, 2 * KEY_SIZE);
}

static int read_key(const char *path, uint8_t key[KEY_SIZE]) {
    char text[1024];
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd >= 0 && fstat(fd, &status) == 0 ? read(fd, text, sizeof text) : -1;
    int code;
    if (size < 0)
        code = fail(SLOTCOMM_EINVAL, "cannot read the key file %s: %s; %s", path,
                    strerrordesc_np(errno),
                    errno == EACCES ? "chown it to the daemon's user, slotcomm for the service"
                                    : "make one with `slotcomm keygen FILE` and copy it to every "
                                      "node, or give another --key-file");
    else if (status.st_mode & (S_IRWXG | S_IRWXO))
        code = fail(SLOTCOMM_EINVAL,
                    "other users can read or write the key file %s; run chmod 600 on it", path);
    else
        code = parse(path, text, (size_t)size, key);
    sodium_memzero(text, sizeof text);
    if (fd >= 0)
        close(fd);
    return code;
}

static int read_keyring(char *const files[MAX_KEYS], struct keyring *ring) {
    int code = 0;
    *ring = (struct keyring){0};
    for (; !code && ring->count < MAX_KEYS && files[ring->count]; ring->count++)
        code = read_key(files[ring->count], ring->keys[ring->count]);
    return code;
}

int keys_load(char *const files[MAX_KEYS]) {
    struct keyring fresh;
    int code = read_keyring(files, &fresh);
    if (!code)
        in_use = fresh;
    sodium_memzero(&fresh, sizeof fresh);
    return code;
}

int keys_verify(char *const files[MAX_KEYS]) {
    struct keyring fresh;
    int code = read_keyring(files, &fresh);
    if (!code && sodium_memcmp(&fresh, &in_use, sizeof fresh) != 0)
        code = fail(SLOTCOMM_EINVAL, "a key file has changed since it was read; run `systemctl "
                                     "reload slotcommd`, or send SIGHUP");
    sodium_memzero(&fresh, sizeof fresh);
    return code;
}

size_t keys_count(void) {
    return in_use.count;
}

struct link_key key_derive(size_t which, const uint8_t nonces[2][NONCE_SIZE]) {
    struct link_key key;
    /* A reload may have removed the second key since the caller chose it. */
    crypto_generichash((uint8_t *)&key, sizeof key, (const uint8_t *)nonces, (size_t)2 * NONCE_SIZE,
                       in_use.keys[MIN(which, in_use.count - 1)], KEY_SIZE);
    return key;
}

static void stamp_with(size_t which, const struct address *owner, struct secret *secret) {
    uint8_t *stamp = secret->bytes + sizeof *secret - STAMP_SIZE, mac[crypto_generichash_BYTES_MIN];
    memset(stamp, 0, STAMP_SIZE);
    struct token token = token_make(owner, secret);
    crypto_generichash(mac, sizeof mac, (const uint8_t *)&token, sizeof token, in_use.keys[which],
                       KEY_SIZE);
    memcpy(stamp, mac, STAMP_SIZE);
}

void key_stamp(const struct address *owner, struct secret *secret) {
    stamp_with(0, owner, secret);
}

bool key_has_stamped(const struct address *owner, const struct secret *secret) {
    for (size_t which = 0; which < in_use.count; which++) {
        struct secret expected = *secret;
        stamp_with(which, owner, &expected);
        if (sodium_memcmp(&expected, secret, sizeof expected) == 0)
            return true;
    }
    return false;
}

void key_seal(const struct link_key *key, enum side sender, struct bytes plain,
              struct buffer *out) {
    uint8_t nonce[crypto_secretbox_NONCEBYTES] = {sender};
    size_t size = plain.size + crypto_secretbox_MACBYTES;
    crypto_secretbox_easy(must(buffer_reserve(out, size)), plain.data, plain.size, nonce,
                          key->sealing);
    out->end += size;
}

bool key_unseal(const struct link_key *key, enum side sender, struct bytes sealed,
                struct buffer *out) {
    uint8_t nonce[crypto_secretbox_NONCEBYTES] = {sender};
    if (sealed.size < crypto_secretbox_MACBYTES ||
        crypto_secretbox_open_easy(must(buffer_reserve(out, sealed.size)), sealed.data, sealed.size,
                                   nonce, key->sealing))
        return false;
    out->end += sealed.size - crypto_secretbox_MACBYTES;
    return true;
}
