/* Logical types: what the values of an array mean. */
#pragma once

#include "core/bytes.h"
#include "core/ptype.h"

typedef enum lf_kind {
    LF_KIND_NULL,   /* stored as u8 zeros, all null */
    LF_KIND_NUMBER, /* `ptype` as it is, booleans included */
    LF_KIND_DECIMAL,
    LF_KIND_DATE,
    LF_KIND_TIME,
    LF_KIND_TIMESTAMP,
    LF_KIND_DURATION,
    LF_KIND_STRUCT
} lf_kind;

/* Numbered as in Vortex. */
typedef enum lf_unit { LF_NANOS, LF_MICROS, LF_MILLIS, LF_SECONDS, LF_DAYS } lf_unit;

typedef struct lf_type lf_type;

typedef struct lf_field {
    const char *name;
    const lf_type *type;
} lf_field;

struct lf_type {
    lf_object object;
    lf_kind kind;
    lf_ptype ptype; /* of the decoded values, for fixed-width kinds */
    bool nullable;
    unsigned depth;       /* set by lf_type_new */
    int precision, scale; /* decimals */
    lf_unit unit;         /* dates, times, timestamps, durations */
    const char *zone;     /* timestamps; NULL for none */
    size_t field_count;
    const lf_field *fields;
};

/* Checks `spec` and makes a type of it, with its own copy of the names. It derives `ptype` for
 * all kinds but LF_KIND_NUMBER. */
const lf_type *lf_type_new(lf_scope *s, const lf_type *spec);

const lf_type *lf_type_number(lf_scope *s, lf_ptype ptype, bool nullable);
const lf_type *lf_type_nullable(lf_scope *s, const lf_type *type, bool nullable);

static inline bool lf_type_is_fixed_width(const lf_type *type)
{
    return type->kind <= LF_KIND_DURATION;
}

/* Ignores nullability, at every level. */
bool lf_type_equal(const lf_type *a, const lf_type *b);

/* For messages: "i32", "decimal(15,2)", "timestamp(us, UTC)". Never NULL. */
const char *lf_type_name(lf_scope *s, const lf_type *type);
