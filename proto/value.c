#include "proto/value.h"

#include <msgpack.h>

static int append(void *buffer, const char *data, size_t size) {
    return buffer_append(buffer, data, size) ? 0 : -1;
}

bool value_put_number(struct buffer *out, uint64_t number) {
    msgpack_packer packer = {out, append};
    return msgpack_pack_uint64(&packer, number) == 0;
}

bool value_put_bytes(struct buffer *out, struct bytes bytes) {
    msgpack_packer packer = {out, append};
    return msgpack_pack_bin_with_body(&packer, bytes.data, bytes.size) == 0;
}

/* The unpacker allocates for whatever count an array or map claims, so it must never see one. */
static bool begins_container(uint8_t first) {
    return (first >= 0x80 && first <= 0x9f) || (first >= 0xdc && first <= 0xdf);
}

bool value_take(struct bytes *input, struct value *out) {
    const char *data = input->data;
    if (!input->size || begins_container((uint8_t)data[0]))
        return false;
    size_t used = 0;
    msgpack_unpacked unpacked;
    msgpack_unpacked_init(&unpacked);
    bool whole = msgpack_unpack_next(&unpacked, data, input->size, &used) == MSGPACK_UNPACK_SUCCESS;
    const msgpack_object *object = &unpacked.data;
    *out = (struct value){.is_number = whole && object->type == MSGPACK_OBJECT_POSITIVE_INTEGER};
    if (out->is_number)
        out->number = object->via.u64;
    else if (whole && object->type == MSGPACK_OBJECT_BIN)
        out->bytes = (struct bytes){object->via.bin.ptr, object->via.bin.size};
    msgpack_unpacked_destroy(&unpacked);
    if (whole)
        *input = (struct bytes){data + used, input->size - used};
    return whole;
}
