/* Builds FlatBuffers from the root down.
 *
 * Offsets only point forward, so a parent is written with *links*, four empty bytes each, and a
 * child fills its link as it is appended. The root's link is at 0. */
#pragma once

#include "core/bytes.h"
#include "format/protobuf.h"

typedef size_t lf_link;

#define LF_ROOT_LINK 0

/* Holds just the root's link, and lasts as long as the scope. */
lf_bytes *lf_build_start(lf_scope *s);

/* A field of a table. One of size 0 is absent. */
typedef struct lf_cell {
    unsigned size;
    uint64_t value;
    lf_link link; /* set by lf_build_table */
} lf_cell;

/* For a field that refers to a table, a vector or a string. */
static inline lf_cell lf_link_if(bool present)
{
    return (lf_cell){present ? 4 : 0};
}

/* `cells` are its fields, by id. */
void lf_build_table(lf_scope *s, lf_bytes *out, lf_link from, lf_cell *cells, size_t count);

/* A vector of scalars or structs. */
void lf_build_vector(lf_scope *s, lf_bytes *out, lf_link from, const void *items, size_t count,
                     size_t item_size);

/* A vector of tables or strings. Returns the link of the first; the others follow it. */
lf_link lf_build_links(lf_scope *s, lf_bytes *out, lf_link from, size_t count);

static inline lf_link lf_nth_link(lf_link first, size_t index)
{
    return first + 4 * index;
}

void lf_build_string(lf_scope *s, lf_bytes *out, lf_link from, const char *text);
