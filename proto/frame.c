#include "proto/frame.h"

#include "proto/error.h"

enum form { FORM_NUMBER, FORM_FIXED, FORM_BYTES };

#define DESCRIBE_NUMBER(name) {offsetof(struct message, name), sizeof(uint64_t), FORM_NUMBER},
#define DESCRIBE_FIXED(name, type) {offsetof(struct message, name), sizeof(type), FORM_FIXED},
#define DESCRIBE_BYTES(name) {offsetof(struct message, name), sizeof(struct bytes), FORM_BYTES},
static const struct field {
    size_t offset, size;
    enum form form;
} FIELDS[] = {MESSAGE_FIELDS(DESCRIBE_NUMBER, DESCRIBE_FIXED, DESCRIBE_BYTES)};

static bool encode_field(struct buffer *out, size_t number, const struct message *message) {
    static const struct message EMPTY;
    const struct field *field = &FIELDS[number];
    const void *value = (const char *)message + field->offset;
    if (memcmp(value, (const char *)&EMPTY + field->offset, field->size) == 0)
        return true;
    if (!value_put_number(out, number))
        return false;
    if (field->form == FORM_NUMBER)
        return value_put_number(out, *(const uint64_t *)value);
    return value_put_bytes(out, field->form == FORM_FIXED ? (struct bytes){value, field->size}
                                                          : *(const struct bytes *)value);
}

bool frame_encode(struct buffer *out, const struct message *message) {
    size_t before = buffer_size(out);
    uint32_t length = 0;
    bool whole = buffer_append(out, &length, sizeof length);
    for (size_t i = 0; whole && i < COUNT_OF(FIELDS); i++)
        whole = encode_field(out, i, message);
    if (!whole) {
        out->end = out->start + before;
        return false;
    }
    length = (uint32_t)(buffer_size(out) - before - sizeof length);
    memcpy(buffer_data(out) + before, &length, sizeof length);
    return true;
}

static bool decode_field(struct bytes *rest, struct message *message) {
    struct value number, value;
    if (!value_take(rest, &number) || !number.is_number || !value_take(rest, &value))
        return false;
    if (number.number >= COUNT_OF(FIELDS))
        return true;
    const struct field *field = &FIELDS[number.number];
    if (value.is_number != (field->form == FORM_NUMBER) ||
        (field->form == FORM_FIXED && value.bytes.size != field->size))
        return false;
    const void *source = field->form == FORM_NUMBER  ? (const void *)&value.number
                         : field->form == FORM_FIXED ? value.bytes.data
                                                     : &value.bytes;
    memcpy((char *)message + field->offset, source, field->size);
    return true;
}

ssize_t frame_decode(const uint8_t *data, size_t size, size_t limit, struct message *out) {
    uint32_t length;
    if (size < sizeof length)
        return 0;
    memcpy(&length, data, sizeof length);
    if (length > limit)
        return fail(SLOTCOMM_EPROTOCOL, "a frame of %u bytes is oversized; the limit is %zu",
                    length, limit);
    if (size - sizeof length < length)
        return 0;
    *out = (struct message){0};
    for (struct bytes rest = {data + sizeof length, length}; rest.size;)
        if (!decode_field(&rest, out))
            return fail(SLOTCOMM_EPROTOCOL, "a frame is malformed");
    return (ssize_t)(sizeof length + length);
}

void message_set_error(struct message *message, int code) {
    if (code) {
        message->error = (uint64_t)-code;
        message->text = bytes_of(error_sentence());
    }
}

int message_error(const struct message *message) {
    if (!message->error)
        return 0;
    return fail(-(int)MIN(message->error, INT16_MAX), "%.*s", BYTES_AS_TEXT(message->text));
}

int version_check(uint64_t version, const char *other) {
    if (version >> 16 == PROTOCOL_MAJOR)
        return 0;
    return fail(SLOTCOMM_EPROTOCOL,
                "%s speaks protocol %u.%u and this daemon %u.%u; install the same slotcomm "
                "release on both sides",
                other, (unsigned)(version >> 16), (unsigned)(version & 0xffff), PROTOCOL_MAJOR,
                PROTOCOL_MINOR);
}

int name_check(struct bytes name) {
    if (name.size && name.size <= MAX_NAME && !memchr(name.data, '/', name.size) &&
        !memchr(name.data, '\0', name.size))
        return 0;
    return fail(SLOTCOMM_EINVAL, "the name is not valid; give 1 to %d bytes without a slash",
                MAX_NAME);
}
