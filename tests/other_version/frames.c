/* Makes the daemon speak as another release would: it gives OTHER_VERSION as its version, and every
 * frame has fields that this release does not know. */
#include "proto/frame.h"

#include <stdlib.h>

bool real_encode(struct buffer *out, const struct message *message) __asm__("__real_frame_encode");
bool other_encode(struct buffer *out, const struct message *message) __asm__("__wrap_frame_encode");

bool other_encode(struct buffer *out, const struct message *message) {
    struct message other = *message;
    size_t start = buffer_size(out);
    if (other.version)
        other.version = strtoul(getenv("OTHER_VERSION") ?: "", NULL, 0);
    if (!real_encode(out, &other) || !value_put_number(out, 126) || !value_put_number(out, 7) ||
        !value_put_number(out, 127) || !value_put_bytes(out, bytes_of("new")))
        return false;
    uint32_t length = (uint32_t)(buffer_size(out) - start - sizeof length);
    memcpy(buffer_data(out) + start, &length, sizeof length);
    return true;
}
