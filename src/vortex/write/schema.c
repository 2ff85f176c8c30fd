#include "vortex/write/schema.h"

#include "compress/host_rows.h"
#include "vortex/dtype.h"
#include "vortex/write/builder.h"

#include <stdlib.h>
#include <string.h>

static void build_type(lf_scope *s, lf_bytes *out, lf_link from, const lf_type *type);

/* A DType is a tag, and a table of these slots. */
static void build_member(lf_scope *s, lf_bytes *out, lf_link from, unsigned tag, lf_fb_slot *slots,
                         size_t count)
{
    lf_fb_slot dtype[] = {{1, tag}, {4}};

    lf_build_table(s, out, from, dtype, LF_COUNT(dtype));
    lf_build_table(s, out, dtype[1].link, slots, count);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const lf_field *)a)->name, ((const lf_field *)b)->name);
}

static bool is_text(const char *text)
{
    return lf_is_utf8(lf_blob_of(text));
}

static void check_names(lf_scope *s, const lf_type *type)
{
    lf_field *sorted = lf_scope_alloc(s, type->field_count, sizeof *sorted);

    if (!sorted)
        return;
    memcpy(sorted, type->fields, type->field_count * sizeof *sorted);
    qsort(sorted, type->field_count, sizeof *sorted, by_name);
    for (size_t i = 0; i < type->field_count; i++) {
        if (!is_text(sorted[i].name))
            lf_scope_fail(s, LF_INVALID, "a name is not valid UTF-8");
        if (i && by_name(&sorted[i - 1], &sorted[i]) == 0)
            lf_scope_fail(s, LF_UNSUPPORTED,
                          "the name '%s' occurs twice; Vortex needs unique names", sorted[i].name);
    }
}

static void build_struct(lf_scope *s, lf_bytes *out, lf_link from, const lf_type *type)
{
    lf_fb_slot slots[] = {{4}, {4}, {1, type->nullable}};
    lf_link names, types;

    check_names(s, type);
    build_member(s, out, from, LF_DTYPE_STRUCT, slots, LF_COUNT(slots));
    names = lf_build_links(s, out, slots[0].link, type->field_count);
    types = lf_build_links(s, out, slots[1].link, type->field_count);
    for (size_t i = 0; lf_ok(s) && i < type->field_count; i++) {
        lf_build_string(s, out, lf_nth_link(names, i), type->fields[i].name);
        build_type(s, out, lf_nth_link(types, i), type->fields[i].type);
        lf_scope_locate(s, "%s '%s'", from == LF_ROOT_LINK ? "column" : "field",
                        type->fields[i].name);
    }
}

static void build_extension(lf_scope *s, lf_bytes *out, lf_link from, const char *id,
                            const lf_type *storage, const lf_bytes *metadata)
{
    lf_fb_slot slots[] = {{4}, {4}, {4}};

    build_member(s, out, from, LF_DTYPE_EXTENSION, slots, LF_COUNT(slots));
    lf_build_string(s, out, slots[0].link, id);
    build_type(s, out, slots[1].link, storage);
    lf_build_vector(s, out, slots[2].link, metadata->data, metadata->size, 1);
}

static void build_temporal(lf_scope *s, lf_bytes *out, lf_link from, const lf_type *type)
{
    const size_t zone_size = type->zone ? strlen(type->zone) : 0;
    lf_bytes metadata = {0};

    if (type->zone && (zone_size > UINT16_MAX || !is_text(type->zone)))
        lf_scope_fail(s, LF_INVALID, "the time zone is not UTF-8 of at most 65535 bytes");
    lf_bytes_add(s, &metadata, &(uint8_t){(uint8_t)type->unit}, 1);
    if (type->kind == LF_KIND_TIMESTAMP) {
        lf_bytes_add(s, &metadata, &(uint16_t){(uint16_t)zone_size}, 2);
        lf_bytes_add(s, &metadata, type->zone, zone_size);
    }
    build_extension(s, out, from,
                    type->kind == LF_KIND_DATE   ? "vortex.date"
                    : type->kind == LF_KIND_TIME ? "vortex.time"
                                                 : "vortex.timestamp",
                    lf_type_number(s, type->ptype, type->nullable), &metadata);
    lf_bytes_free(&metadata);
}

static void build_lists(lf_scope *s, lf_bytes *out, lf_link from, const lf_type *type)
{
    const lf_type *element = type->fields[0].type;
    const lf_fb_slot nullable = {1, type->nullable};
    lf_fb_slot slots[4] = {{4}, nullable};

    if (type->kind == LF_KIND_MAP) {
        slots[1] = (lf_fb_slot){4};
        slots[2] = (lf_fb_slot){1, type->keys_sorted};
        slots[3] = nullable;
        build_member(s, out, from, LF_DTYPE_MAP, slots, 4);
        build_type(s, out, slots[0].link, element->fields[0].type);
        build_type(s, out, slots[1].link, element->fields[1].type);
        return;
    }
    if (type->kind == LF_KIND_FIXED_LIST) {
        slots[1] = (lf_fb_slot){4, type->size};
        slots[2] = nullable;
    }
    build_member(s, out, from,
                 type->kind == LF_KIND_LIST ? LF_DTYPE_LIST : LF_DTYPE_FIXED_SIZE_LIST, slots, 3);
    build_type(s, out, slots[0].link, element);
}

static void refuse(lf_scope *s, const lf_type *type, const char *instead)
{
    lf_scope_fail(s, LF_UNSUPPORTED, "a Vortex file cannot hold %s; cast it to %s",
                  lf_type_name(s, type), instead);
}

static void build_type(lf_scope *s, lf_bytes *out, lf_link from, const lf_type *type)
{
    lf_fb_slot nullable = {1, lf_ok(s) && type->nullable};

    if (!lf_require(s, !type->has_own_order, LF_UNSUPPORTED,
                    "a Vortex file cannot hold the order of ordered categories; write their codes, "
                    "or drop the order first, as cat.as_unordered() does"))
        return;
    switch (type->kind) {
    case LF_KIND_NULL:
        build_member(s, out, from, LF_DTYPE_NULL, NULL, 0);
        break;
    case LF_KIND_NUMBER:
        if (type->ptype == LF_BOOL)
            build_member(s, out, from, LF_DTYPE_BOOL, &nullable, 1);
        else if (type->ptype <= LF_F64)
            build_member(s, out, from, LF_DTYPE_PRIMITIVE,
                         (lf_fb_slot[]){{1, type->ptype}, nullable}, 2);
        else
            refuse(s, type, "a decimal");
        break;
    case LF_KIND_DECIMAL:
        build_member(
            s, out, from, LF_DTYPE_DECIMAL,
            (lf_fb_slot[]){{1, (uint8_t)type->precision}, {1, (uint8_t)type->scale}, nullable}, 3);
        break;
    case LF_KIND_DATE:
    case LF_KIND_TIME:
    case LF_KIND_TIMESTAMP:
        build_temporal(s, out, from, type);
        break;
    case LF_KIND_DURATION:
        refuse(s, type, "i64");
        break;
    case LF_KIND_STRUCT:
        build_struct(s, out, from, type);
        break;
    case LF_KIND_UUID:
        build_extension(s, out, from, "vortex.uuid",
                        lf_type_list(s, LF_KIND_FIXED_LIST, lf_type_element(s, type), type->size,
                                     type->nullable),
                        &(lf_bytes){0});
        break;
    case LF_KIND_UTF8:
    case LF_KIND_BINARY:
    case LF_KIND_FIXED_BINARY:
        build_member(s, out, from, type->kind == LF_KIND_UTF8 ? LF_DTYPE_UTF8 : LF_DTYPE_BINARY,
                     &nullable, 1);
        break;
    case LF_KIND_FIXED_LIST:
    case LF_KIND_LIST:
    case LF_KIND_MAP:
        build_lists(s, out, from, type);
        break;
    }
}

/* Stock readers verify FlatBuffers to a depth of 64 tables, and a level of a type takes two. */
#define MOST_DEPTH 28

lf_bytes *lf_build_dtype(lf_scope *s, const lf_type *type)
{
    lf_bytes *out = lf_build_start(s);

    if (lf_require(s, type->depth <= MOST_DEPTH, LF_LIMIT,
                   "types nest deeper than the limit of %d for a written file", MOST_DEPTH))
        build_type(s, out, LF_ROOT_LINK, type);
    return lf_ok(s) ? out : NULL;
}
