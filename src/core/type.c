#include "core/type.h"

#include "core/limits.h"

#include <string.h>
#include <strings.h>

#define MOST_SCANNED_FIELDS 16 /* A wider struct gets a hash table of its names. */

static void finalize(void *self)
{
    const lf_type *type = self;

    for (size_t i = 0; i < type->field_count; i++)
        lf_release(type->fields[i].type);
}

static const char *unit_name(lf_unit unit)
{
    static const char *const names[] = {"ns", "us", "ms", "s", "days"};

    return (unsigned)unit < LF_COUNT(names) ? names[unit] : "unknown";
}

static void require_unit(lf_scope *s, const lf_type *spec, bool fits, const char *kind)
{
    if (!fits)
        lf_scope_fail(s, LF_INVALID, "a %s cannot have the unit %s", kind, unit_name(spec->unit));
}

static lf_ptype storage_of(lf_scope *s, const lf_type *spec)
{
    const bool subday = (unsigned)spec->unit <= LF_SECONDS;

    switch (spec->kind) {
    case LF_KIND_NUMBER:
        if ((unsigned)spec->ptype >= LF_PTYPE_COUNT)
            lf_scope_fail(s, LF_INVALID, "unknown physical type %d", (int)spec->ptype);
        return spec->ptype;
    case LF_KIND_DECIMAL:
        if (spec->precision < 1 || spec->precision > 76 || spec->scale > spec->precision ||
            spec->scale < INT8_MIN)
            lf_scope_fail(s, LF_INVALID, "there is no decimal of precision %d and scale %d",
                          spec->precision, spec->scale);
        return spec->precision <= 38 ? LF_I128 : LF_I256;
    case LF_KIND_DATE:
        require_unit(s, spec, spec->unit == LF_DAYS || spec->unit == LF_MILLIS, "date");
        return spec->unit == LF_DAYS ? LF_I32 : LF_I64;
    case LF_KIND_TIME:
        require_unit(s, spec, subday, "time");
        return spec->unit >= LF_MILLIS ? LF_I32 : LF_I64;
    case LF_KIND_TIMESTAMP:
    case LF_KIND_DURATION:
        require_unit(s, spec, subday, spec->kind == LF_KIND_DURATION ? "duration" : "timestamp");
        return LF_I64;
    default:
        return LF_U8;
    }
}

static const char *copy_text(char **to, const char *text)
{
    const char *copy = *to;

    *to = stpcpy(*to, text) + 1;
    return copy;
}

/* FNV-1a, less the bit that tells the letter cases apart. */
uint32_t lf_hash_name(const char *name)
{
    uint32_t hash = 2166136261u;

    for (; *name; name++)
        hash = (hash ^ (*name | 0x20u)) * 16777619u;
    return hash;
}

/* The table has the first field of each bucket, and then the successor of each field. Fields count
 * from 1 here, so that 0 ends a chain. */
static void index_names(const lf_type *type, uint32_t *table)
{
    const size_t count = type->field_count;

    for (size_t i = count; i--;) {
        uint32_t *first = &table[lf_hash_name(type->fields[i].name) % count];

        table[count + i] = *first;
        *first = (uint32_t)i + 1;
    }
}

lf_field_match lf_type_find(const lf_type *type, const char *name)
{
    const size_t count = type->kind == LF_KIND_STRUCT ? type->field_count : 0;
    const uint32_t *table = type->by_name;
    lf_field_match exact = {LF_NO_FIELD, LF_NO_FIELD}, alike = exact;

    for (size_t at = table ? table[lf_hash_name(name) % count] : 1; at && at <= count;
         at = table ? table[count + at - 1] : at + 1) {
        const char *candidate = type->fields[at - 1].name;
        lf_field_match *match = strcmp(candidate, name) == 0 ? &exact : &alike;

        if (strcasecmp(candidate, name) == 0)
            *(match->field == LF_NO_FIELD ? &match->field : &match->other) = at - 1;
    }
    return exact.field == LF_NO_FIELD ? alike : exact;
}

const lf_type *lf_type_new(lf_scope *s, const lf_type *spec)
{
    const size_t count = spec->field_count;
    const size_t table_bytes = count > MOST_SCANNED_FIELDS ? 2 * count * sizeof(uint32_t) : 0;
    const lf_ptype ptype = storage_of(s, spec);
    size_t text_bytes = spec->zone ? strlen(spec->zone) + 1 : 0;
    unsigned depth = 0;
    lf_field *fields;
    lf_type *type;
    char *text;

    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        text_bytes += strlen(spec->fields[i].name) + 1;
        depth = LF_MAX(depth, spec->fields[i].type->depth + 1);
    }
    if (depth > LF_MAX_NESTING)
        return lf_fail(s, LF_LIMIT, "types nest deeper than the limit of %d", LF_MAX_NESTING);
    type =
        lf_scope_new(s, sizeof *type + count * sizeof *fields + table_bytes + text_bytes, finalize);
    if (!type)
        return NULL;
    memcpy(&type->kind, &spec->kind, sizeof *type - offsetof(lf_type, kind));
    type->ptype = ptype;
    type->depth = depth;
    if (type->kind == LF_KIND_UUID)
        type->size = 16;
    type->nullable |= type->kind == LF_KIND_NULL;
    type->fields = fields = (lf_field *)(type + 1);
    text = (char *)(fields + count) + table_bytes;
    type->zone = spec->zone && *spec->zone ? copy_text(&text, spec->zone) : NULL;
    for (size_t i = 0; i < count; i++)
        fields[i] =
            (lf_field){copy_text(&text, spec->fields[i].name), lf_retain(spec->fields[i].type)};
    type->by_name = table_bytes ? (uint32_t *)(fields + count) : NULL;
    if (table_bytes)
        index_names(type, (uint32_t *)(fields + count));
    return type;
}

const lf_type *lf_type_number(lf_scope *s, lf_ptype ptype, bool nullable)
{
    return lf_type_new(s, &(lf_type){.kind = LF_KIND_NUMBER, .ptype = ptype, .nullable = nullable});
}

lf_type lf_type_spec(const lf_type *type)
{
    lf_type spec = {0};

    memcpy(&spec.kind, &type->kind, sizeof spec - offsetof(lf_type, kind));
    return spec;
}

const lf_type *lf_type_nullable(lf_scope *s, const lf_type *type, bool nullable)
{
    lf_type spec;

    if (!lf_ok(s))
        return NULL;
    if (type->nullable == nullable)
        return type;
    spec = lf_type_spec(type);
    spec.nullable = nullable;
    return lf_type_new(s, &spec);
}

const lf_type *lf_type_list(lf_scope *s, lf_kind kind, const lf_type *element, uint32_t size,
                            bool nullable)
{
    const lf_field field = {kind == LF_KIND_MAP ? "entries" : "item", element};

    return lf_type_new(
        s, &(lf_type){.kind = kind, .nullable = nullable, .size = size, .field_count = 1, &field});
}

const lf_type *lf_type_map(lf_scope *s, const lf_type *key, const lf_type *value, bool keys_sorted,
                           bool nullable)
{
    const lf_field pair[] = {{"key", lf_type_nullable(s, key, false)}, {"value", value}};
    const lf_field entries = {
        "entries", lf_type_new(s, &(lf_type){.kind = LF_KIND_STRUCT, .field_count = 2, pair})};

    return lf_type_new(s, &(lf_type){.kind = LF_KIND_MAP,
                                     .nullable = nullable,
                                     .keys_sorted = keys_sorted,
                                     .field_count = 1,
                                     .fields = &entries});
}

const lf_type *lf_type_element(lf_scope *s, const lf_type *type)
{
    if (!lf_ok(s))
        return NULL;
    return type->field_count ? type->fields[0].type : lf_type_number(s, LF_U8, false);
}

const lf_type *lf_type_arranged(lf_scope *s, const lf_type *type, unsigned arrangement)
{
    lf_type spec = lf_type_spec(type);

    spec.arrangement = arrangement;
    return lf_type_new(s, &spec);
}

const lf_type *lf_type_with_offsets(lf_scope *s, const lf_type *type, unsigned arrangement)
{
    lf_field *fields;
    lf_type spec;

    if (!lf_ok(s) || lf_type_is_fixed_width(type))
        return lf_ok(s) ? type : NULL;
    spec = lf_type_spec(type);
    spec.fields = fields = lf_scope_alloc(s, type->field_count, sizeof *fields);
    for (size_t i = 0; fields && i < type->field_count; i++)
        fields[i] = (lf_field){type->fields[i].name,
                               lf_type_with_offsets(s, type->fields[i].type, arrangement)};
    if (lf_type_is_variable(type))
        spec.arrangement = (spec.arrangement & LF_DICTIONARIES) | arrangement;
    return lf_type_new(s, &spec);
}

bool lf_require_plain_order(lf_scope *s, const lf_type *type)
{
    return lf_require(s, !type->has_own_order, LF_UNSUPPORTED,
                      "these are ordered categories, whose order Lanefold does not keep; spell it "
                      "out, as in: case x when 'low' then 0 when 'high' then 1 end");
}

bool lf_type_equal(const lf_type *a, const lf_type *b)
{
    if (a == b)
        return true;
    if (a->kind != b->kind || a->ptype != b->ptype || a->precision != b->precision ||
        a->scale != b->scale || a->unit != b->unit || a->size != b->size ||
        a->field_count != b->field_count ||
        strcmp(a->zone ? a->zone : "", b->zone ? b->zone : "") != 0)
        return false;
    for (size_t i = 0; i < a->field_count; i++)
        if (strcmp(a->fields[i].name, b->fields[i].name) != 0 ||
            !lf_type_equal(a->fields[i].type, b->fields[i].type))
            return false;
    return true;
}

static void print_type(lf_scope *s, lf_bytes *text, const lf_type *type)
{
    const char *unit = unit_name(type->unit);

    if (type->has_own_order)
        lf_bytes_print(s, text, "ordered ");
    switch (type->kind) {
    case LF_KIND_NULL:
        lf_bytes_print(s, text, "null");
        break;
    case LF_KIND_NUMBER:
        lf_bytes_print(s, text, "%s", lf_ptype_name(type->ptype));
        break;
    case LF_KIND_DECIMAL:
        lf_bytes_print(s, text, "decimal(%d,%d)", type->precision, type->scale);
        break;
    case LF_KIND_DATE:
        lf_bytes_print(s, text, "date%s", type->unit == LF_DAYS ? "" : "(ms)");
        break;
    case LF_KIND_TIME:
        lf_bytes_print(s, text, "time(%s)", unit);
        break;
    case LF_KIND_TIMESTAMP:
        lf_bytes_print(s, text, "timestamp(%s%s%s)", unit, type->zone ? ", " : "",
                       type->zone ? type->zone : "");
        break;
    case LF_KIND_DURATION:
        lf_bytes_print(s, text, "duration(%s)", unit);
        break;
    case LF_KIND_STRUCT:
        lf_bytes_print(s, text, "struct(");
        for (size_t i = 0; i < type->field_count; i++) {
            lf_bytes_print(s, text, "%s%s: ", i ? ", " : "", type->fields[i].name);
            print_type(s, text, type->fields[i].type);
        }
        lf_bytes_print(s, text, ")");
        break;
    case LF_KIND_FIXED_BINARY:
        lf_bytes_print(s, text, "binary(%u)", type->size);
        break;
    case LF_KIND_UUID:
        lf_bytes_print(s, text, "uuid");
        break;
    case LF_KIND_UTF8:
        lf_bytes_print(s, text, "utf8");
        break;
    case LF_KIND_BINARY:
        lf_bytes_print(s, text, "binary");
        break;
    case LF_KIND_FIXED_LIST:
    case LF_KIND_LIST:
        lf_bytes_print(s, text, "list(");
        print_type(s, text, type->fields[0].type);
        lf_bytes_print(s, text, type->kind == LF_KIND_LIST ? ")" : ", %u)", type->size);
        break;
    case LF_KIND_MAP:
        for (size_t i = 0; i < 2; i++) {
            lf_bytes_print(s, text, i ? ", " : "map(");
            print_type(s, text, type->fields[0].type->fields[i].type);
        }
        lf_bytes_print(s, text, ")");
        break;
    }
}

const char *lf_type_name(lf_scope *s, const lf_type *type)
{
    lf_bytes *text = lf_bytes_new(s);

    if (text)
        print_type(s, text, type);
    return text && lf_ok(s) ? text->data : "?";
}
