/* Vortex's logical types. */
#pragma once

#include "core/type.h"
#include "format/flatbuffer.h"

/* The members of the DType union. */
enum {
    TAG_NULL = 1,
    TAG_BOOL,
    TAG_PRIMITIVE,
    TAG_DECIMAL,
    TAG_UTF8,
    TAG_BINARY,
    TAG_STRUCT,
    TAG_LIST,
    TAG_EXTENSION,
    TAG_FIXED_SIZE_LIST,
    TAG_VARIANT,
    TAG_UNION,
    TAG_MAP
};

typedef struct lf_schema {
    const lf_type *type; /* a struct of the columns */
    /* For each column, NULL or why Lanefold cannot read its type, which then shows as null. */
    const char **refusals;
    bool wrapped; /* the file holds one bare array, shown as the column "value" */
} lf_schema;

/* Reads the DType of a whole file. All of the result belongs to the scope. */
lf_schema lf_schema_read(lf_scope *s, lf_fb_table dtype);
