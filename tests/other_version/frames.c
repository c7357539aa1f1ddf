/* Makes the daemon speak as another release would: it gives OTHER_VERSION as its version, and every
 * frame has fields that this release does not know. */
#include "proto/frame.h"

#include <stdlib.h>

static uint64_t other_version(void) {
    return strtoul(getenv("OTHER_VERSION") ?: "", NULL, 0);
}

bool real_encode(struct buffer *out, const struct message *message) __asm__("__real_frame_encode");
bool other_encode(struct buffer *out, const struct message *message) __asm__("__wrap_frame_encode");

bool other_encode(struct buffer *out, const struct message *message) {
    struct message other = *message;
    size_t start = buffer_size(out);
    if (other.version)
        other.version = other_version();
    if (!real_encode(out, &other) || !value_put_number(out, 126) || !value_put_number(out, 7) ||
        !value_put_number(out, 127) || !value_put_bytes(out, bytes_of("new")))
        return false;
    uint32_t length = (uint32_t)(buffer_size(out) - start - sizeof length);
    memcpy(buffer_data(out) + start, &length, sizeof length);
    return true;
}

ssize_t real_decode(const uint8_t *data, size_t size, size_t limit,
                    struct message *out) __asm__("__real_frame_decode");
ssize_t other_decode(const uint8_t *data, size_t size, size_t limit,
                     struct message *out) __asm__("__wrap_frame_decode");

/* An older minor version uses nothing that a newer one offers. */
ssize_t other_decode(const uint8_t *data, size_t size, size_t limit, struct message *out) {
    ssize_t used = real_decode(data, size, limit, out);
    if (used > 0 && out->version >> 16 == other_version() >> 16)
        out->version = MIN(out->version, other_version());
    return used;
}
