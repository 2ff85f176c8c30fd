#include "vortex/encodings/encoding.h"

#include "core/limits.h"
#include "sinks/decode/decode.h"

#include <inttypes.h>
#include <string.h>

/* These are the fields of a Patches message. */
enum { PATCH_COUNT = 1, PATCH_OFFSET = 2, PATCH_INDEX_TYPE = 3, PATCH_BLOCK_TYPE = 5 };

lf_array *lf_lower_settle(lf_scope *s, const lf_wire_cursor *node, lf_array *array)
{
    const lf_type *type = node->type;

    if (!lf_require(s, !lf_children_left(node), LF_CORRUPT, "expected %zu children, found %zu",
                    node->next_child, node->wire->is.child_count) ||
        !lf_lower_expect(s, node, lf_type_equal(array->type, type)) ||
        !lf_require(s, array->length == node->length, LF_CORRUPT,
                    "expected %" PRIu64 " rows, found %" PRIu64, node->length, array->length) ||
        !lf_require(s, type->nullable || !array->validity, LF_CORRUPT,
                    "found nulls in %s that is not nullable", lf_type_name(s, type)))
        return NULL;
    if (array->type->nullable == type->nullable)
        return array;
    return lf_make_retyped(s, array, type);
}

lf_array *lf_wire_lower(lf_scope *s, lf_context *context, const lf_wire *wire, const lf_type *type,
                        uint64_t length)
{
    lf_wire_cursor node = {context, wire, type, length, 0};
    const lf_encoding *encoding;
    lf_array *array;

    if (!lf_require(s, length <= LF_MAX_ROWS, LF_LIMIT,
                    "%" PRIu64 " rows are past the limit of 2^48", length))
        return NULL;
    encoding = lf_encoding_find(wire->is.id);
    if (!encoding)
        return lf_fail(s, LF_UNSUPPORTED, "%s", lf_vortex_refusal(s, "encoding", wire->is.id));
    array = lf_lower_settle(s, &node, encoding->lower(s, &node));
    lf_blame_data(s);
    if (s->status == LF_CORRUPT)
        lf_scope_locate(s, "%s", encoding->id);
    return array;
}

uint64_t lf_lower_field(lf_scope *s, const lf_wire_cursor *node, unsigned number)
{
    return lf_proto_value(s, node->wire->is.metadata, number);
}

bool lf_next_message(lf_scope *s, lf_blob *from, unsigned number, lf_blob *message)
{
    lf_proto_field field;

    while (lf_proto_next(s, from, &field))
        if (field.number == number) {
            *message = field.bytes;
            return true;
        }
    return false;
}

lf_ptype lf_lower_ptype(lf_scope *s, lf_blob message, unsigned number)
{
    const uint64_t code = lf_proto_value(s, message, number);

    if (!lf_require(s, code <= LF_I64, LF_CORRUPT, "%" PRIu64 " is not an integer type", code))
        return LF_U8;
    return (lf_ptype)code;
}

bool lf_lower_expect(lf_scope *s, const lf_wire_cursor *node, bool fits)
{
    return lf_require(s, fits, LF_CORRUPT, "cannot hold %s", lf_type_name(s, node->type));
}

static lf_buffer *buffer_at(lf_scope *s, const lf_wire_cursor *node, size_t index)
{
    if (!lf_require(s, index < node->wire->is.buffer_count, LF_CORRUPT, "buffer %zu is missing",
                    index))
        return NULL;
    return node->wire->is.buffers[index];
}

lf_buffer *lf_lower_buffer(lf_scope *s, const lf_wire_cursor *node, size_t index, lf_ptype type)
{
    lf_buffer *buffer = buffer_at(s, node, index), *copy;

    if (!buffer || buffer->device != LF_HOST || !buffer->size ||
        (uintptr_t)buffer->data % lf_ptype_alignment(type, LF_HOST) == 0)
        return buffer;
    copy = lf_allocate(s, node->context, LF_HOST, buffer->size);
    if (copy)
        memcpy(copy->data, buffer->data, buffer->size);
    return copy;
}

bool lf_lower_allow(lf_scope *s, const lf_wire_cursor *node, uint64_t bytes)
{
    const uint64_t limit = node->context->options.max_decoded_bytes;

    return lf_require(s, bytes <= limit, LF_LIMIT,
                      "this takes %" PRIu64 " decoded bytes, past the limit of %" PRIu64, bytes,
                      limit);
}

lf_buffer *lf_lower_allocate(lf_scope *s, const lf_wire_cursor *node, uint64_t bytes)
{
    return lf_lower_allow(s, node, bytes) ? lf_allocate(s, node->context, LF_HOST, bytes) : NULL;
}

lf_blob lf_lower_bytes(lf_scope *s, const lf_wire_cursor *node, size_t index)
{
    const lf_buffer *buffer = buffer_at(s, node, index);

    if (!lf_require(s, buffer->device == LF_HOST, LF_CORRUPT, "buffer %zu is not on the host",
                    index))
        return (lf_blob){0};
    return (lf_blob){(const uint8_t *)buffer->data, buffer->size};
}

static const lf_wire *take_child(lf_scope *s, lf_wire_cursor *node)
{
    if (!lf_require(s, lf_children_left(node), LF_CORRUPT, "child %zu is missing",
                    node->next_child))
        return NULL;
    return node->wire->is.children[node->next_child++];
}

lf_array *lf_lower_child(lf_scope *s, lf_wire_cursor *node, const lf_type *type, uint64_t length)
{
    return lf_wire_lower(s, node->context, take_child(s, node), type, length);
}

lf_array *lf_lower_numbers(lf_scope *s, lf_wire_cursor *node, lf_ptype type, uint64_t length)
{
    return lf_lower_child(s, node, lf_type_number(s, type, node->type->nullable), length);
}

static lf_node *lower_values(lf_scope *s, lf_wire_cursor *node, lf_ptype type, uint64_t length)
{
    const lf_array *child = lf_lower_child(s, node, lf_type_number(s, type, false), length);

    return child ? child->values : NULL;
}

lf_node *lf_lower_integers(lf_scope *s, lf_wire_cursor *node, unsigned number, uint64_t length)
{
    return lower_values(s, node, lf_lower_ptype(s, node->wire->is.metadata, number), length);
}

lf_node *lf_lower_validity(lf_scope *s, lf_wire_cursor *node)
{
    return lf_children_left(node) ? lower_values(s, node, LF_BOOL, node->length) : NULL;
}

/* Patches may have a child that indexes them by block. The planner builds its own index. */
static bool has_block_index(lf_scope *s, lf_blob patches)
{
    return lf_proto_find(s, patches, PATCH_BLOCK_TYPE).number != 0;
}

lf_patches lf_lower_patches(lf_scope *s, lf_wire_cursor *node, unsigned number, const lf_type *type)
{
    const lf_proto_field field = lf_proto_find(s, node->wire->is.metadata, number);
    const uint64_t count = lf_proto_value(s, field.bytes, PATCH_COUNT);
    lf_patches patches = {.offset = lf_proto_value(s, field.bytes, PATCH_OFFSET)};

    if (!field.number)
        return patches;
    patches.indices =
        lower_values(s, node, lf_lower_ptype(s, field.bytes, PATCH_INDEX_TYPE), count);
    patches.values = lf_lower_child(s, node, type, count);
    if (has_block_index(s, field.bytes) && lf_children_left(node))
        take_child(s, node);
    return lf_ok(s) ? patches : (lf_patches){0};
}

lf_node *lf_lower_patched(lf_scope *s, lf_wire_cursor *node, unsigned number, lf_node *base)
{
    const lf_type *type = lf_ok(s) ? lf_type_number(s, base->is.type, node->type->nullable) : NULL;
    const lf_patches patches = lf_lower_patches(s, node, number, type);

    if (!patches.indices)
        return lf_ok(s) ? base : NULL;
    return lf_node_patch(s, base, patches.indices, patches.offset, patches.values->values);
}

lf_array *lf_lower_now(lf_scope *s, const lf_wire_cursor *node, lf_array *child)
{
    return lf_decode_now(s, lf_host_context(s, node->context), child, NULL);
}

const char *lf_wire_role(lf_scope *s, const lf_wire *wire, size_t index)
{
    static const char *const patch_roles[] = {"patch indices", "patch values", "patch blocks"};
    const lf_encoding *encoding = lf_encoding_find(wire->is.id);
    lf_proto_field patches = {0};
    size_t named = 0;

    if (!encoding)
        return "";
    while (named < LF_COUNT(encoding->roles) && encoding->roles[named])
        named++;
    if (index < named)
        return encoding->roles[index];
    if (encoding->patches)
        patches = lf_proto_find(s, wire->is.metadata, encoding->patches);
    if (patches.number && index - named < (has_block_index(s, patches.bytes) ? 3 : 2))
        return patch_roles[index - named];
    return encoding->rest ? encoding->rest : "validity";
}
