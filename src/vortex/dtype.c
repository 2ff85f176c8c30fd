#include "vortex/dtype.h"

#include "core/limits.h"
#include "vortex/wire.h"

#include <string.h>

static const lf_type *read_type(lf_scope *s, lf_fb_table dtype, unsigned depth);

static unsigned byte_of(lf_scope *s, lf_fb_table table, unsigned id)
{
    return (unsigned)lf_fb_scalar(s, table, id, 1);
}

/* A column of a type that is not supported must not keep the others from being read. */
static const lf_type *read_column(lf_scope *s, lf_fb_table dtype, const char **refusal)
{
    lf_error cause;
    lf_scope attempt = lf_scope_open(&cause);
    const lf_type *type = lf_retain(read_type(&attempt, dtype, 1));

    if (lf_scope_close(&attempt) == LF_OK)
        return lf_scope_own(s, (void *)type);
    lf_release(type);
    if (cause.status != LF_UNSUPPORTED)
        return lf_fail(s, cause.status, "%s", cause.message);
    *refusal = lf_blob_text(s, lf_blob_of(cause.message));
    return lf_type_new(s, &(lf_type){.kind = LF_KIND_NULL});
}

/* With `refusals`, the fields are the columns of the file. */
static const lf_type *read_struct(lf_scope *s, lf_fb_table member, unsigned depth,
                                  const char ***refusals)
{
    const lf_fb_vector names = lf_fb_items(s, member, 0, LF_FB_OFFSET);
    const lf_fb_vector types = lf_fb_items(s, member, 1, LF_FB_OFFSET);
    const bool nullable = byte_of(s, member, 2);
    lf_field *fields = lf_scope_alloc(s, names.count, sizeof *fields);

    if (!lf_require(s, names.count == types.count, LF_CORRUPT,
                    "a struct has %zu names for %zu types", names.count, types.count))
        return NULL;
    if (refusals)
        *refusals = lf_scope_alloc(s, names.count, sizeof(void *));
    for (size_t i = 0; lf_ok(s) && i < names.count; i++) {
        const lf_fb_table dtype = lf_fb_table_at(s, types, i);

        fields[i].name = lf_fb_string_at(s, names, i);
        fields[i].type =
            refusals ? read_column(s, dtype, &(*refusals)[i]) : read_type(s, dtype, depth + 1);
        if (refusals)
            lf_scope_locate(s, "column '%s'", fields[i].name);
    }
    return lf_type_new(s, &(lf_type){.kind = LF_KIND_STRUCT,
                                     .nullable = nullable,
                                     .field_count = names.count,
                                     .fields = fields});
}

/* The metadata is the unit, and for a timestamp then a zone with its length in two bytes. */
static const lf_type *read_temporal(lf_scope *s, lf_kind kind, lf_blob metadata,
                                    const lf_type *storage)
{
    const bool zoned = kind == LF_KIND_TIMESTAMP && metadata.size >= 3;
    const size_t zone_size = zoned ? lf_load_le(metadata.data + 1, 2) : 0;
    const lf_type *type;

    if (!lf_require(s, metadata.size >= (zoned ? 3 + zone_size : 1), LF_CORRUPT,
                    "the unit or the time zone is cut short"))
        return NULL;
    type = lf_type_new(
        s, &(lf_type){.kind = kind,
                      .nullable = storage->nullable,
                      .unit = (lf_unit)metadata.data[0],
                      .zone =
                          zoned ? lf_blob_text(s, (lf_blob){metadata.data + 3, zone_size}) : NULL});
    if (!lf_require(s, storage->kind == LF_KIND_NUMBER && storage->ptype == type->ptype, LF_CORRUPT,
                    "%s cannot be stored as %s", lf_type_name(s, type), lf_type_name(s, storage)))
        return NULL;
    return type;
}

static const lf_type *read_inner(lf_scope *s, lf_fb_table member, unsigned id, unsigned depth)
{
    return read_type(s, lf_fb_child(s, member, id), depth + 1);
}

static const lf_type *read_uuid(lf_scope *s, const lf_type *storage)
{
    if (!lf_require(s,
                    storage->kind == LF_KIND_FIXED_LIST && storage->size == 16 &&
                        !storage->fields[0].type->nullable &&
                        storage->fields[0].type->kind == LF_KIND_NUMBER &&
                        storage->fields[0].type->ptype == LF_U8,
                    LF_CORRUPT, "a uuid cannot be stored as %s", lf_type_name(s, storage)))
        return NULL;
    return lf_type_new(s, &(lf_type){.kind = LF_KIND_UUID, .nullable = storage->nullable});
}

const lf_type *lf_dtype_extension(lf_scope *s, const char *id, lf_blob metadata,
                                  const lf_type *storage)
{
    static const struct {
        const char *id;
        lf_kind kind;
    } temporal[] = {{"vortex.date", LF_KIND_DATE},
                    {"vortex.time", LF_KIND_TIME},
                    {"vortex.timestamp", LF_KIND_TIMESTAMP},
                    {"vortex.duration", LF_KIND_DURATION}};

    if (!lf_ok(s))
        return NULL;
    for (size_t i = 0; i < LF_COUNT(temporal); i++)
        if (strcmp(id, temporal[i].id) == 0)
            return read_temporal(s, temporal[i].kind, metadata, storage);
    return strcmp(id, "vortex.uuid") == 0 ? read_uuid(s, storage) : storage;
}

const lf_type *lf_dtype_variant(lf_scope *s, bool nullable)
{
    const lf_type *binary = lf_type_new(s, &(lf_type){.kind = LF_KIND_BINARY});
    const lf_field fields[] = {{"metadata", binary}, {"value", lf_type_nullable(s, binary, true)}};

    return lf_type_new(s, &(lf_type){.kind = LF_KIND_STRUCT,
                                     .nullable = nullable,
                                     .field_count = LF_COUNT(fields),
                                     .fields = fields});
}

static const lf_type *read_type(lf_scope *s, lf_fb_table dtype, unsigned depth)
{
    const unsigned tag = byte_of(s, dtype, 0);
    const lf_fb_table member = lf_fb_child(s, dtype, 1);

    if (!lf_require(s, depth <= LF_MAX_NESTING, LF_LIMIT, "types nest deeper than the limit of %d",
                    LF_MAX_NESTING))
        return NULL;
    switch (tag) {
    case 0:
        return lf_fail(s, LF_CORRUPT, "a type is missing");
    case LF_DTYPE_NULL:
        return lf_type_new(s, &(lf_type){.kind = LF_KIND_NULL});
    case LF_DTYPE_BOOL:
        return lf_type_number(s, LF_BOOL, byte_of(s, member, 0));
    case LF_DTYPE_PRIMITIVE:
        if (byte_of(s, member, 0) > LF_F64)
            return lf_fail(s, LF_UNSUPPORTED, "the numeric type %u is unknown",
                           byte_of(s, member, 0));
        return lf_type_number(s, (lf_ptype)byte_of(s, member, 0), byte_of(s, member, 1));
    case LF_DTYPE_DECIMAL:
        return lf_type_new(s, &(lf_type){.kind = LF_KIND_DECIMAL,
                                         .precision = (int)byte_of(s, member, 0),
                                         .scale = (int8_t)byte_of(s, member, 1),
                                         .nullable = byte_of(s, member, 2)});
    case LF_DTYPE_STRUCT:
        return read_struct(s, member, depth, NULL);
    case LF_DTYPE_EXTENSION:
        return lf_dtype_extension(s, lf_fb_string(s, member, 0), lf_fb_bytes(s, member, 2),
                                  read_inner(s, member, 1, depth));
    case LF_DTYPE_UTF8:
    case LF_DTYPE_BINARY:
        return lf_type_new(s,
                           &(lf_type){.kind = tag == LF_DTYPE_UTF8 ? LF_KIND_UTF8 : LF_KIND_BINARY,
                                      .nullable = byte_of(s, member, 0)});
    case LF_DTYPE_LIST:
        return lf_type_list(s, LF_KIND_LIST, read_inner(s, member, 0, depth), 0,
                            byte_of(s, member, 1));
    case LF_DTYPE_FIXED_SIZE_LIST:
        return lf_type_list(s, LF_KIND_FIXED_LIST, read_inner(s, member, 0, depth),
                            (uint32_t)lf_fb_scalar(s, member, 1, 4), byte_of(s, member, 2));
    case LF_DTYPE_MAP:
        return lf_type_map(s, read_inner(s, member, 0, depth), read_inner(s, member, 1, depth),
                           byte_of(s, member, 2), byte_of(s, member, 3));
    case LF_DTYPE_VARIANT:
        return lf_dtype_variant(s, byte_of(s, member, 0));
    case LF_DTYPE_UNION:
        return lf_fail(s, LF_UNSUPPORTED, "the union type is not supported; store it as a struct");
    default:
        return lf_fail(s, LF_UNSUPPORTED, "the type with the tag %u is unknown to Lanefold %s", tag,
                       LF_VERSION);
    }
}

lf_schema lf_schema_read(lf_scope *s, lf_fb_table dtype)
{
    lf_schema schema = {.wrapped = byte_of(s, dtype, 0) != LF_DTYPE_STRUCT};

    if (schema.wrapped) {
        lf_field column = {.name = "value"};

        schema.refusals = lf_scope_alloc(s, 1, sizeof(void *));
        column.type = schema.refusals ? read_column(s, dtype, schema.refusals) : NULL;
        schema.type =
            lf_type_new(s, &(lf_type){.kind = LF_KIND_STRUCT, .field_count = 1, .fields = &column});
    } else {
        schema.type = read_struct(s, lf_fb_child(s, dtype, 1), 0, &schema.refusals);
    }
    lf_blame_data(s);
    return schema;
}
