/* The type of a variant's shredded parts. It is the one DType that a file keeps in Protocol
 * Buffers, where the members of the union have the same numbers as in FlatBuffers. */
#include "core/limits.h"
#include "vortex/dtype.h"
#include "vortex/encodings/variant.h"

static lf_shredding read_shredding(lf_scope *s, lf_blob dtype, unsigned depth);

static lf_shredding read_inner(lf_scope *s, lf_blob member, unsigned number, unsigned depth)
{
    return read_shredding(s, lf_proto_find(s, member, number).bytes, depth + 1);
}

static lf_shredding read_struct(lf_scope *s, lf_blob member, unsigned depth)
{
    enum { NAME = 1, DTYPE = 2, NULLABLE = 3 };
    lf_type spec = {.kind = LF_KIND_STRUCT, .nullable = lf_proto_value(s, member, NULLABLE)};
    lf_blob names = member, dtypes = member, name, dtype;
    lf_shredding *children;
    lf_field *fields;

    while (lf_next_message(s, &member, NAME, &name))
        spec.field_count++;
    spec.fields = fields = lf_scope_alloc(s, spec.field_count, sizeof *fields);
    children = lf_scope_alloc(s, spec.field_count, sizeof *children);
    for (size_t i = 0; lf_next_message(s, &names, NAME, &name); i++) {
        if (!lf_next_message(s, &dtypes, DTYPE, &dtype))
            dtype = (lf_blob){0};
        children[i] = read_shredding(s, dtype, depth + 1);
        fields[i] = (lf_field){lf_blob_text(s, name), children[i].type};
    }
    return (lf_shredding){lf_type_new(s, &spec), .children = children};
}

static lf_shredding read_list(lf_scope *s, lf_proto_field member, unsigned depth)
{
    const bool is_fixed = member.number == LF_DTYPE_FIXED_SIZE_LIST;
    const uint32_t size = is_fixed ? (uint32_t)lf_proto_value(s, member.bytes, 2) : 0;
    lf_shredding *element = lf_scope_alloc(s, 1, sizeof *element);

    if (!element)
        return (lf_shredding){0};
    *element = read_inner(s, member.bytes, 1, depth);
    return (lf_shredding){lf_type_list(s, is_fixed ? LF_KIND_FIXED_LIST : LF_KIND_LIST,
                                       element->type, size,
                                       lf_proto_value(s, member.bytes, 2 + is_fixed)),
                          .children = element};
}

static const lf_type *read_scalar(lf_scope *s, lf_proto_field member, unsigned depth)
{
    const uint64_t first = lf_proto_value(s, member.bytes, 1);
    const uint64_t second = lf_proto_value(s, member.bytes, 2);

    switch (member.number) {
    case LF_DTYPE_NULL:
        return lf_type_new(s, &(lf_type){.kind = LF_KIND_NULL});
    case LF_DTYPE_BOOL:
        return lf_type_number(s, LF_BOOL, first);
    case LF_DTYPE_PRIMITIVE:
        if (first > LF_F64)
            break;
        return lf_type_number(s, (lf_ptype)first, second);
    case LF_DTYPE_DECIMAL:
        return lf_type_new(s, &(lf_type){.kind = LF_KIND_DECIMAL,
                                         .precision = (uint8_t)first,
                                         .scale = (int8_t)second,
                                         .nullable = lf_proto_value(s, member.bytes, 3)});
    case LF_DTYPE_UTF8:
        return lf_type_new(s, &(lf_type){.kind = LF_KIND_UTF8, .nullable = first});
    case LF_DTYPE_BINARY:
    case LF_DTYPE_VARIANT:
        return lf_type_new(s, &(lf_type){.kind = LF_KIND_BINARY, .nullable = first});
    case LF_DTYPE_EXTENSION: {
        const char *id = lf_blob_text(s, lf_proto_find(s, member.bytes, 1).bytes);
        const lf_type *storage = read_inner(s, member.bytes, 2, depth).type;

        return lf_dtype_extension(s, id, lf_proto_find(s, member.bytes, 3).bytes, storage);
    }
    default:
        break;
    }
    return lf_fail(s, member.number ? LF_UNSUPPORTED : LF_CORRUPT,
                   "the type of a shredded variant is missing or unknown");
}

static lf_shredding read_shredding(lf_scope *s, lf_blob dtype, unsigned depth)
{
    lf_proto_field member = {0};

    lf_proto_next(s, &dtype, &member);
    if (!lf_require(s, depth <= LF_MAX_NESTING, LF_LIMIT, "types nest deeper than the limit of %d",
                    LF_MAX_NESTING))
        return (lf_shredding){0};
    switch (member.number) {
    case LF_DTYPE_STRUCT:
        return read_struct(s, member.bytes, depth);
    case LF_DTYPE_LIST:
    case LF_DTYPE_FIXED_SIZE_LIST:
        return read_list(s, member, depth);
    case LF_DTYPE_VARIANT:
        return (lf_shredding){read_scalar(s, member, depth), .is_variant = true};
    default:
        return (lf_shredding){read_scalar(s, member, depth)};
    }
}

lf_shredding lf_shredding_read(lf_scope *s, lf_blob dtype)
{
    return read_shredding(s, dtype, 0);
}
