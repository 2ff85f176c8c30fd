/* Layouts: how the rows and columns of a file are divided among its segments. Like arrays, they
 * store no types. */
#pragma once

#include "io/source.h"
#include "serial/flatbuffer.h"

typedef enum lf_layout_kind {
    LF_LAYOUT_FLAT,    /* one array in one segment */
    LF_LAYOUT_CHUNKED, /* its children, end to end */
    LF_LAYOUT_STRUCT,  /* a validity if the type is nullable, then the fields */
    LF_LAYOUT_DICT,    /* values, then codes */
    LF_LAYOUT_ZONED,   /* data, then a table of statistics for its zones */
    LF_LAYOUT_STATS,   /* the same, as written before Vortex 0.76 */
    LF_LAYOUT_UNKNOWN
} lf_layout_kind;

typedef struct lf_layout {
    lf_layout_kind kind;
    const char *id;
    uint64_t rows;
    uint64_t start;                /* the first row within a chunked parent */
    uint64_t bytes, segment_count; /* of all segments below */
    uint64_t dictionary_bytes;     /* of the largest dictionary's values below */
    lf_blob metadata;
    lf_extent segment; /* of a flat layout; the file holds it */
    size_t child_count;
    const struct lf_layout *children;
} lf_layout;

/* Layouts refer to these tables of the footer. */
typedef struct lf_layout_tables {
    const lf_source *source;
    const char *const *ids;
    size_t id_count;
    lf_fb_vector segments;
} lf_layout_tables;

#define LF_SEGMENT_SPEC_SIZE 16

/* Checks all that does not depend on types. The result belongs to the scope, and borrows from the
 * FlatBuffer. */
const lf_layout *lf_layout_read(lf_scope *s, const lf_layout_tables *tables, lf_fb_table root);

/* Finds the child of a chunked layout that holds `row`. */
size_t lf_layout_find(const lf_layout *chunked, uint64_t row);
