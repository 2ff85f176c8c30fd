/* Puts the shredded parts of variants back into their binary values, a row at a time.
 *
 * A value starts with a byte that has its basic type in the low two bits. An object or an array
 * goes on with a count, for an object the ids of its keys in the order of their names, the offsets
 * of its members, and then their values in any order. An id is a place in the row's metadata. */
#include "vortex/encodings/variant.h"

#include <stdlib.h>

enum { PRIMITIVE, SHORT_STRING, OBJECT, ARRAY };

/* clang-format off */
typedef enum primitive {
    NOTHING, TRUE, FALSE, INT8, INT16, INT32, INT64, DOUBLE, DECIMAL4, DECIMAL8, DECIMAL16, DATE,
    MICROS_UTC, MICROS_LOCAL, FLOAT, BINARY, STRING, TIME, NANOS_UTC, NANOS_LOCAL, UUID
} primitive;
/* clang-format on */

#define SHORT_STRING_BYTES 63
#define NO_ID UINT32_MAX
#define LACKS_NAME "the metadata of a variant lacks a name"

/* A shredded column, made ready to be read by rows. */
typedef struct column {
    const lf_array *array;
    bool is_variant;
    struct column *children; /* those of an object are sorted by name */

    lf_blob name;       /* of an object's field */
    uint32_t id;        /* of that name */
    uint64_t ids_epoch; /* that of the metadata which the children's ids are from */
} column;

/* A member of an object or an array that is being written. */
typedef struct member {
    uint64_t id, offset;
} member;

/* `count` unsigned integers of `width` bytes. */
typedef struct integers {
    const uint8_t *data;
    size_t count, width;
} integers;

typedef struct writer {
    const lf_wire_cursor *node;
    lf_bytes *out;
    lf_bytes *members; /* a stack, for all objects and arrays that are open */

    lf_blob metadata; /* of the row */
    uint64_t epoch;   /* counts the changes of the metadata */
    integers name_offsets;
    lf_blob names;
    bool lacks_name; /* the row has a shredded field that its metadata does not list */
} writer;

static void put_value(lf_scope *s, writer *w, column *c, uint64_t row, lf_blob rest);

/* Decoded arrays */

static bool bit_at(const lf_node *bits, uint64_t row)
{
    return ((const uint8_t *)bits->is.buffer->data)[row / 8] >> row % 8 & 1;
}

static bool is_valid(const lf_array *array, uint64_t row)
{
    return array->type->kind != LF_KIND_NULL && (!array->validity || bit_at(array->validity, row));
}

/* Gives where the row's elements start. */
static uint64_t start_of(const lf_array *array, uint64_t row)
{
    const void *offsets = array->offsets ? lf_node_address(array->offsets) : NULL;

    if (!offsets)
        return row * array->type->size;
    return array->offsets->is.type == LF_I32 ? ((const uint32_t *)offsets)[row]
                                             : ((const uint64_t *)offsets)[row];
}

/* A null has no bytes. */
static lf_blob bytes_at(const lf_array *array, uint64_t row)
{
    const uint64_t start = start_of(array, row), size = start_of(array, row + 1) - start;

    if (!size || !is_valid(array, row))
        return (lf_blob){0};
    return (lf_blob){(const uint8_t *)lf_node_address(array->children[0]->values) + start, size};
}

static int compare_names(lf_blob a, lf_blob b)
{
    const int order = a.size && b.size ? memcmp(a.data, b.data, LF_MIN(a.size, b.size)) : 0;

    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static int compare_columns(const void *a, const void *b)
{
    return compare_names(((const column *)a)->name, ((const column *)b)->name);
}

static column prepare(lf_scope *s, const lf_shredding *shredding, const lf_array *array)
{
    const size_t count = shredding->children ? shredding->type->field_count : 0;
    column *children = lf_scope_alloc(s, count, sizeof *children);

    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        const char *name = shredding->type->fields[i].name;

        children[i] = prepare(s, &shredding->children[i], array->children[i]);
        children[i].name = lf_blob_of(name);
    }
    if (lf_ok(s) && count)
        qsort(children, count, sizeof *children, compare_columns);
    return (column){array, shredding->is_variant, count ? children : NULL};
}

/* Binary variants */

static uint64_t integer_at(integers list, size_t index)
{
    return lf_load_le(list.data + index * list.width, list.width);
}

static integers take_integers(lf_scope *s, lf_blob *from, uint64_t count, size_t width)
{
    const integers list = {from->data, count, width};

    if (!lf_require(s, count <= from->size / width, LF_CORRUPT, "a variant is cut short") || !count)
        return (integers){0};
    *from = (lf_blob){from->data + count * width, from->size - count * width};
    return list;
}

static uint64_t take_integer(lf_scope *s, lf_blob *from, size_t width)
{
    const integers one = take_integers(s, from, 1, width);

    return one.count ? integer_at(one, 0) : 0;
}

static void use_metadata(lf_scope *s, writer *w, lf_blob metadata)
{
    size_t width;

    if (w->epoch && lf_blob_equal(metadata, w->metadata))
        return;
    w->epoch++;
    w->names = w->metadata = metadata;
    w->name_offsets.count = 0;
    if (!metadata.size)
        return;
    width = 1 + (take_integer(s, &w->names, 1) >> 6);
    w->name_offsets = take_integers(s, &w->names, take_integer(s, &w->names, width) + 1, width);
}

static lf_blob name_of(lf_scope *s, const writer *w, uint64_t id)
{
    const bool is_listed = id + 1 < w->name_offsets.count;
    const uint64_t start = is_listed ? integer_at(w->name_offsets, id) : 0;
    const uint64_t end = is_listed ? integer_at(w->name_offsets, id + 1) : 0;

    if (!lf_require(s, is_listed && start <= end && end <= w->names.size, LF_CORRUPT, LACKS_NAME))
        return (lf_blob){0};
    return (lf_blob){w->names.data + start, end - start};
}

/* Rows usually share their metadata, and then this is done once. */
static void find_ids(lf_scope *s, const writer *w, column *object)
{
    const size_t count = object->array->child_count;

    if (!count || object->ids_epoch == w->epoch)
        return;
    object->ids_epoch = w->epoch;
    for (size_t i = 0; i < count; i++)
        object->children[i].id = NO_ID;
    for (size_t id = 0; lf_ok(s) && id + 1 < w->name_offsets.count; id++) {
        const column key = {.name = name_of(s, w, id)};
        column *field = bsearch(&key, object->children, count, sizeof key, compare_columns);

        if (field)
            field->id = (uint32_t)id;
    }
}

/* Writing */

static void *put(lf_scope *s, writer *w, const void *data, size_t size)
{
    if (!lf_lower_allow(s, w->node, w->out->size + w->members->size + size))
        return NULL;
    return lf_bytes_add(s, w->out, data, size);
}

static void put_header(lf_scope *s, writer *w, unsigned basic_type, size_t rest)
{
    put(s, w, &(uint8_t){(uint8_t)(rest << 2 | basic_type)}, 1);
}

/* Gives NOTHING if variants have no such type. */
static primitive primitive_of(const lf_type *type)
{
    static const primitive numbers[LF_PTYPE_COUNT] = {
        [LF_I8] = INT8,   [LF_I16] = INT16,  [LF_I32] = INT32, [LF_I64] = INT64,
        [LF_F32] = FLOAT, [LF_F64] = DOUBLE, [LF_BOOL] = TRUE};

    switch (type->kind) {
    case LF_KIND_NUMBER:
        return numbers[type->ptype];
    case LF_KIND_DECIMAL:
        if (type->scale < 0 || type->precision > 38)
            return NOTHING;
        return type->precision <= 9 ? DECIMAL4 : type->precision <= 18 ? DECIMAL8 : DECIMAL16;
    case LF_KIND_DATE:
        return type->unit == LF_DAYS ? DATE : NOTHING;
    case LF_KIND_TIME:
        return type->unit == LF_MICROS ? TIME : NOTHING;
    case LF_KIND_TIMESTAMP:
        if (type->unit == LF_MICROS)
            return type->zone ? MICROS_UTC : MICROS_LOCAL;
        return type->unit != LF_NANOS ? NOTHING : type->zone ? NANOS_UTC : NANOS_LOCAL;
    case LF_KIND_UUID:
        return UUID;
    case LF_KIND_UTF8:
        return STRING;
    case LF_KIND_BINARY:
        return BINARY;
    default:
        return NOTHING;
    }
}

static void put_bytes(lf_scope *s, writer *w, primitive kind, lf_blob bytes)
{
    if (kind == STRING && bytes.size <= SHORT_STRING_BYTES) {
        put_header(s, w, SHORT_STRING, bytes.size);
    } else {
        put_header(s, w, PRIMITIVE, kind);
        if (kind != UUID)
            put(s, w, &(uint32_t){(uint32_t)bytes.size}, sizeof(uint32_t));
    }
    put(s, w, bytes.data, bytes.size);
}

static void put_scalar(lf_scope *s, writer *w, const lf_array *array, uint64_t row)
{
    const lf_type *type = array->type;
    const primitive kind = primitive_of(type);
    const size_t width = lf_ptype_size(type->ptype);
    const bool is_decimal = type->kind == LF_KIND_DECIMAL;

    if (kind == NOTHING) {
        lf_scope_fail(s, LF_UNSUPPORTED, "a variant cannot be shredded as %s",
                      lf_type_name(s, type));
    } else if (kind == TRUE) {
        put_header(s, w, PRIMITIVE, bit_at(array->values, row) ? TRUE : FALSE);
    } else if (!array->values) {
        put_bytes(s, w, kind, bytes_at(array, row));
    } else {
        put_header(s, w, PRIMITIVE, kind);
        put(s, w, &(uint8_t){(uint8_t)type->scale}, is_decimal);
        put(s, w, (const char *)lf_node_address(array->values) + row * width,
            is_decimal ? (size_t)4 << (kind - DECIMAL4) : width);
    }
}

/* Where an object or an array starts: its values in the output, and its members on the stack. */
typedef struct opening {
    size_t values, members;
} opening;

static opening open_members(const writer *w)
{
    return (opening){w->out->size, LF_ITEM_COUNT(*w->members, member)};
}

static void add_member(lf_scope *s, writer *w, uint64_t id, uint64_t offset)
{
    lf_bytes_add(s, w->members, &(member){id, offset}, sizeof(member));
}

static size_t width_for(uint64_t most)
{
    return (size_t)(71 - __builtin_clzll(most | 1)) / 8;
}

static char *store(char *to, uint64_t integer, size_t width)
{
    return (char *)memcpy(to, &integer, width) + width;
}

/* The widths in a header depend on the values. So those were written first, and are now moved to
 * let the header in. */
static void close_members(lf_scope *s, writer *w, opening start, unsigned basic_type)
{
    const size_t count = LF_ITEM_COUNT(*w->members, member) - start.members;
    const size_t bytes = w->out->size - start.values, offset_width = width_for(bytes);
    const size_t id_width = basic_type == OBJECT ? width_for(w->name_offsets.count) : 0;
    const size_t is_large = count > UINT8_MAX, count_width = is_large ? 4 : 1;
    const size_t header = 1 + count_width + count * id_width + (count + 1) * offset_width;
    const size_t flags = basic_type == OBJECT ? is_large << 2 | (id_width - 1) : is_large;
    const member *members = LF_ITEMS(*w->members, member);
    char *to;

    if (!lf_require(s, offset_width <= 4, LF_LIMIT, "a variant is past the limit of 4 GiB") ||
        !put(s, w, NULL, header))
        return;
    to = w->out->data + start.values;
    memmove(to + header, to, bytes);
    to = store(to, flags << 4 | (offset_width - 1) << 2 | basic_type, 1);
    to = store(to, count, count_width);
    for (size_t i = 0; i < count; i++)
        to = store(to, members[start.members + i].id, id_width);
    for (size_t i = 0; i < count; i++)
        to = store(to, members[start.members + i].offset, offset_width);
    store(to, bytes, offset_width);
    w->members->size = start.members * sizeof(member);
}

static void put_array(lf_scope *s, writer *w, column *c, uint64_t row)
{
    const opening start = open_members(w);
    const uint64_t end = start_of(c->array, row + 1);

    for (uint64_t i = start_of(c->array, row); lf_ok(s) && i < end; i++) {
        add_member(s, w, 0, w->out->size - start.values);
        put_value(s, w, c->children, i, (lf_blob){0});
    }
    close_members(s, w, start, ARRAY);
}

/* The members of an object that were not shredded. */
typedef struct residue {
    integers ids, offsets;
} residue;

/* Copies their values as they lie, so that their offsets still hold. */
static residue put_residue(lf_scope *s, writer *w, lf_blob object)
{
    const uint64_t header = take_integer(s, &object, 1);
    const uint64_t count = take_integer(s, &object, header >> 6 & 1 ? 4 : 1);
    residue r;

    if (header % 4 != OBJECT)
        lf_scope_fail(s, LF_CORRUPT, "a variant has shredded fields but is not an object");
    r.ids = take_integers(s, &object, count, 1 + (header >> 4 & 3));
    r.offsets = take_integers(s, &object, count + 1, 1 + (header >> 2 & 3));
    put(s, w, object.data, object.size);
    return r;
}

/* Merges the shredded fields that the row has with those of `rest`. Both are sorted by name. */
static void put_object(lf_scope *s, writer *w, column *c, uint64_t row, lf_blob rest)
{
    const opening start = open_members(w);
    const residue r = rest.size ? put_residue(s, w, rest) : (residue){0};
    size_t next = 0;

    find_ids(s, w, c);
    for (size_t i = 0; lf_ok(s) && i < c->array->child_count; i++) {
        column *field = &c->children[i];

        if (!is_valid(field->array, row))
            continue;
        for (; lf_ok(s) && next < r.ids.count; next++) {
            const uint64_t id = integer_at(r.ids, next);
            const int order = compare_names(name_of(s, w, id), field->name);

            if (order > 0)
                break;
            if (order < 0)
                add_member(s, w, id, integer_at(r.offsets, next));
        }
        w->lacks_name |= field->id == NO_ID;
        add_member(s, w, field->id, w->out->size - start.values);
        put_value(s, w, field, row, (lf_blob){0});
    }
    for (; lf_ok(s) && next < r.ids.count; next++)
        add_member(s, w, integer_at(r.ids, next), integer_at(r.offsets, next));
    close_members(s, w, start, OBJECT);
}

/* `rest` is what was not shredded of the value, if anything. */
static void put_value(lf_scope *s, writer *w, column *c, uint64_t row, lf_blob rest)
{
    const lf_kind kind = c->array->type->kind;
    const bool is_shredded = is_valid(c->array, row);

    if (is_shredded && c->is_variant) {
        rest = bytes_at(c->array, row);
        w->lacks_name |= !rest.size;
    }
    if (!is_shredded || c->is_variant)
        put(s, w, rest.size ? rest.data : &(uint8_t){NOTHING}, LF_MAX(rest.size, 1));
    else if (kind == LF_KIND_STRUCT)
        put_object(s, w, c, row, rest);
    else if (kind == LF_KIND_LIST || kind == LF_KIND_FIXED_LIST)
        put_array(s, w, c, row);
    else
        put_scalar(s, w, c->array, row);
}

lf_array *lf_unshred(lf_scope *s, const lf_wire_cursor *node, const lf_array *variant,
                     const lf_shredding *shredding, const lf_array *shredded)
{
    lf_buffer *offsets = lf_lower_allocate(s, node, lf_ptype_bytes(LF_I64, node->length + 1));
    writer w = {node, lf_bytes_new(s), lf_bytes_new(s)};
    column root = prepare(s, shredding, shredded);

    for (uint64_t row = 0; lf_ok(s) && row <= node->length; row++) {
        const size_t start = ((uint64_t *)offsets->data)[row] = w.out->size;

        if (row == node->length || !is_valid(variant, row))
            continue;
        use_metadata(s, &w, bytes_at(variant->children[LF_VARIANT_METADATA], row));
        put_value(s, &w, &root, row, bytes_at(variant->children[LF_VARIANT_VALUE], row));
        if (w.lacks_name && lf_require(s, lf_is_inner_variant(node), LF_CORRUPT, LACKS_NAME))
            w.out->size = start;
        w.lacks_name = false;
    }
    if (!lf_ok(s))
        return NULL;
    return lf_make_spans(s, variant->children[LF_VARIANT_VALUE]->type,
                         lf_node_plain(s, LF_I64, offsets, node->length + 1), NULL,
                         lf_make_bytes(s, lf_buffer_copy(s, w.out->data, w.out->size)), NULL);
}
