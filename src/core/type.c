#include "core/type.h"

#include "core/limits.h"

#include <string.h>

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

const lf_type *lf_type_new(lf_scope *s, const lf_type *spec)
{
    const lf_ptype ptype = storage_of(s, spec);
    size_t text_bytes = spec->zone ? strlen(spec->zone) + 1 : 0;
    unsigned depth = 0;
    lf_field *fields;
    lf_type *type;
    char *text;

    for (size_t i = 0; lf_ok(s) && i < spec->field_count; i++) {
        text_bytes += strlen(spec->fields[i].name) + 1;
        depth = LF_MAX(depth, spec->fields[i].type->depth + 1);
    }
    if (depth > LF_MAX_NESTING)
        return lf_fail(s, LF_LIMIT, "types nest deeper than the limit of %d", LF_MAX_NESTING);
    type =
        lf_scope_new(s, sizeof *type + spec->field_count * sizeof *fields + text_bytes, finalize);
    if (!type)
        return NULL;
    memcpy(&type->kind, &spec->kind, sizeof *type - offsetof(lf_type, kind));
    type->ptype = ptype;
    type->depth = depth;
    type->nullable |= type->kind == LF_KIND_NULL;
    type->fields = fields = (lf_field *)(type + 1);
    text = (char *)(fields + spec->field_count);
    type->zone = spec->zone && *spec->zone ? copy_text(&text, spec->zone) : NULL;
    for (size_t i = 0; i < spec->field_count; i++)
        fields[i] =
            (lf_field){copy_text(&text, spec->fields[i].name), lf_retain(spec->fields[i].type)};
    return type;
}

const lf_type *lf_type_number(lf_scope *s, lf_ptype ptype, bool nullable)
{
    return lf_type_new(s, &(lf_type){.kind = LF_KIND_NUMBER, .ptype = ptype, .nullable = nullable});
}

const lf_type *lf_type_nullable(lf_scope *s, const lf_type *type, bool nullable)
{
    lf_type spec = {0};

    if (!lf_ok(s))
        return NULL;
    if (type->nullable == nullable)
        return type;
    memcpy(&spec.kind, &type->kind, sizeof spec - offsetof(lf_type, kind));
    spec.nullable = nullable;
    return lf_type_new(s, &spec);
}

bool lf_type_equal(const lf_type *a, const lf_type *b)
{
    if (a == b)
        return true;
    if (a->kind != b->kind || a->ptype != b->ptype || a->precision != b->precision ||
        a->scale != b->scale || a->unit != b->unit || a->field_count != b->field_count ||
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
    }
}

const char *lf_type_name(lf_scope *s, const lf_type *type)
{
    lf_bytes *text = lf_bytes_new(s);

    if (text)
        print_type(s, text, type);
    return text && lf_ok(s) ? text->data : "?";
}
