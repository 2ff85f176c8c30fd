#include "serial/protobuf.h"

enum { VARINT = 0, FIXED64 = 1, SIZED = 2, FIXED32 = 5 };

static lf_blob take(lf_scope *s, lf_blob *from, uint64_t size)
{
    const lf_blob taken = {from->data, size};

    if (!lf_require(s, size <= from->size, LF_CORRUPT, "the metadata is cut short"))
        return (lf_blob){0};
    from->data += size;
    from->size -= size;
    return taken;
}

static uint64_t take_varint(lf_scope *s, lf_blob *from)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t *byte = take(s, from, 1).data;

        if (!byte)
            return 0;
        value |= (uint64_t)(*byte & 0x7f) << shift;
        if (*byte < 0x80)
            return value;
    }
    lf_scope_fail(s, LF_CORRUPT, "the metadata holds an integer of more than 64 bits");
    return 0;
}

static uint64_t take_fixed(lf_scope *s, lf_blob *from, size_t size)
{
    const uint8_t *bytes = take(s, from, size).data;

    return bytes ? lf_load_le(bytes, size) : 0;
}

bool lf_proto_next(lf_scope *s, lf_blob *message, lf_proto_field *field)
{
    uint64_t key;

    if (!lf_ok(s) || message->size == 0)
        return false;
    key = take_varint(s, message);
    *field = (lf_proto_field){.number = key >> 3};
    switch (key & 7) {
    case VARINT:
        field->value = take_varint(s, message);
        break;
    case FIXED64:
        field->value = take_fixed(s, message, 8);
        break;
    case SIZED:
        field->bytes = take(s, message, take_varint(s, message));
        break;
    case FIXED32:
        field->value = take_fixed(s, message, 4);
        break;
    default:
        field->number = 0;
    }
    return lf_require(s, field->number != 0, LF_CORRUPT, "the metadata is not a protobuf message");
}

lf_proto_field lf_proto_find(lf_scope *s, lf_blob message, unsigned number)
{
    lf_proto_field field, found = {0};

    while (lf_proto_next(s, &message, &field))
        if (field.number == number)
            found = field;
    return lf_ok(s) ? found : (lf_proto_field){0};
}

size_t lf_proto_values(lf_scope *s, lf_blob message, unsigned number, uint64_t *values,
                       size_t capacity)
{
    lf_proto_field field;
    size_t count = 0;

    while (lf_proto_next(s, &message, &field)) {
        bool single = !field.bytes.data;

        for (; field.number == number && lf_ok(s) && (single || field.bytes.size); count++) {
            const uint64_t value = single ? field.value : take_varint(s, &field.bytes);

            if (count < capacity)
                values[count] = value;
            single = false;
        }
    }
    return lf_ok(s) ? count : 0;
}
