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
    LF_KIND_STRUCT,

    /* A row of these kinds has `size` elements. The elements of the first two are bytes. */
    LF_KIND_FIXED_BINARY,
    LF_KIND_UUID,
    LF_KIND_FIXED_LIST,

    /* A row of these kinds has any number of elements. Those of the first two are bytes. */
    LF_KIND_UTF8,
    LF_KIND_BINARY,
    LF_KIND_LIST,
    LF_KIND_MAP /* a list of struct(key, value) */
} lf_kind;

/* The units are numbered as in Vortex. */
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
    uint32_t size;        /* fixed-size kinds */
    bool keys_sorted;     /* maps */
    bool has_own_order;   /* strings that are ordered categories; we do not keep that order */
    unsigned arrangement; /* lf_arrangement bits: how variable-size rows are, or will be, decoded */
    size_t field_count;   /* a struct's fields, or the one element type of a list or a map */
    const lf_field *fields;
    const uint32_t *by_name; /* Set by lf_type_new: the hash table of a wide struct's fields. */
};

/* Checks `spec` and makes a type of it, with its own copy of the names. It derives `ptype` for
 * all kinds but LF_KIND_NUMBER. */
const lf_type *lf_type_new(lf_scope *s, const lf_type *spec);

const lf_type *lf_type_number(lf_scope *s, lf_ptype ptype, bool nullable);
const lf_type *lf_type_nullable(lf_scope *s, const lf_type *type, bool nullable);

/* A list, a map, or a list of fixed `size`. Its field gets the name that is usual in Arrow. */
const lf_type *lf_type_list(lf_scope *s, lf_kind kind, const lf_type *element, uint32_t size,
                            bool nullable);
const lf_type *lf_type_map(lf_scope *s, const lf_type *key, const lf_type *value, bool keys_sorted,
                           bool nullable);

/* What the rows of a kind past LF_KIND_STRUCT consist of: u8, or the type of its field. */
const lf_type *lf_type_element(lf_scope *s, const lf_type *type);

#define LF_NO_FIELD SIZE_MAX

/* The field that a name stands for. If `other` is a field too, the name is ambiguous. */
typedef struct lf_field_match {
    size_t field, other;
} lf_field_match;

/* Finds the field of a struct that has exactly this name, or else one that differs from it only in
 * letter case, in constant time. */
lf_field_match lf_type_find(const lf_type *type, const char *name);

/* Names that differ only in letter case have the same hash. */
uint32_t lf_hash_name(const char *name);

/* A spec for lf_type_new that borrows from `type`. */
lf_type lf_type_spec(const lf_type *type);

/* Returns `type` with this arrangement. The types inside it stay as they are. */
const lf_type *lf_type_arranged(lf_scope *s, const lf_type *type, unsigned arrangement);

/* Returns `type` with this arrangement of offsets at every level. */
const lf_type *lf_type_with_offsets(lf_scope *s, const lf_type *type, unsigned arrangement);

/* Such a type has one value of `ptype` in each row. */
static inline bool lf_type_is_fixed_width(const lf_type *type)
{
    return type->kind <= LF_KIND_DURATION;
}

static inline bool lf_type_is_fixed_size(const lf_type *type)
{
    return type->kind >= LF_KIND_FIXED_BINARY && type->kind <= LF_KIND_FIXED_LIST;
}

static inline bool lf_type_is_variable(const lf_type *type)
{
    return type->kind >= LF_KIND_UTF8;
}

static inline bool lf_type_is_string(const lf_type *type)
{
    return type->kind == LF_KIND_UTF8 || type->kind == LF_KIND_BINARY;
}

/* Fails if the type `has_own_order`, since its values would compare by their bytes instead. */
bool lf_require_plain_order(lf_scope *s, const lf_type *type);

/* Compares two types. It ignores nullability, arrangement and orders, at every level. */
bool lf_type_equal(const lf_type *a, const lf_type *b);

/* Names a type for a message: "i32", "decimal(15,2)", "timestamp(us, UTC)". It never returns
 * NULL. */
const char *lf_type_name(lf_scope *s, const lf_type *type);
