#include "daemon/peer/key.h"

#include "daemon/log.h"
#include "proto/error.h"
#include <fcntl.h>
#include <sodium.h>
#include <sys/stat.h>

_Static_assert(sizeof((struct link_key *)0)->sealing == crypto_secretbox_KEYBYTES, "a whole key");

static uint8_t cluster_key[crypto_generichash_KEYBYTES];

static int parse(const char *path, const char *text, size_t size) {
    static const char IGNORED[] = " \t\r\n\xef\xbb\xbf"; /* white space and a byte-order mark */
    size_t length = 0;
    if (sodium_hex2bin(cluster_key, sizeof cluster_key, text, size, IGNORED, &length, NULL) == 0 &&
        length == sizeof cluster_key)
        return 0;
    return fail(SLOTCOMM_EINVAL,
                "the key file %s must hold %zu hexadecimal digits and nothing else; make one with "
                "`slotcomm keygen FILE`",
                path, 2 * sizeof cluster_key);
}

int key_load(const char *path) {
    char text[1024];
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd >= 0 && fstat(fd, &status) == 0 ? read(fd, text, sizeof text) : -1;
    int code;
    if (size < 0)
        code =
            fail(SLOTCOMM_EINVAL, "cannot read the key file %s: %s", path, strerrordesc_np(errno));
    else if (status.st_mode & S_IRWXO)
        code = fail(SLOTCOMM_EINVAL,
                    "other users can read or write the key file %s; run chmod 600 on it", path);
    else
        code = parse(path, text, (size_t)size);
    sodium_memzero(text, sizeof text);
    if (fd >= 0)
        close(fd);
    return code;
}

struct link_key key_derive(const uint8_t nonces[2][NONCE_SIZE]) {
    struct link_key key;
    crypto_generichash((uint8_t *)&key, sizeof key, (const uint8_t *)nonces, (size_t)2 * NONCE_SIZE,
                       cluster_key, sizeof cluster_key);
    return key;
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
