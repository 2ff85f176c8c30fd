/* Builds FlatBuffers from the root down.
 *
 * Offsets only point forward, so a parent is written with *links*, four empty bytes each, and a
 * child fills its link as it is appended. The root's link is at 0. */
#pragma once

#include "core/bytes.h"
#include "serial/blob.h"

typedef size_t lf_link;

#define LF_ROOT_LINK 0

/* Starts a FlatBuffer, which holds just the root's link and lasts as long as the scope. */
lf_bytes *lf_build_start(lf_scope *s);

/* A slot is a field of a table. One of size 0 is absent. */
typedef struct lf_fb_slot {
    unsigned size;
    uint64_t value;
    lf_link link; /* set by lf_build_table */
} lf_fb_slot;

/* Makes the slot for a field that refers to a table, a vector or a string. */
static inline lf_fb_slot lf_link_if(bool present)
{
    return (lf_fb_slot){present ? 4 : 0};
}

/* Appends a table, whose fields are `slots` in the order of their ids. */
void lf_build_table(lf_scope *s, lf_bytes *out, lf_link from, lf_fb_slot *slots, size_t count);

/* Appends a vector of scalars or structs. */
void lf_build_vector(lf_scope *s, lf_bytes *out, lf_link from, const void *items, size_t count,
                     size_t item_size);

/* Appends a vector of tables or strings, and returns the link of the first; the others follow it.
 */
lf_link lf_build_links(lf_scope *s, lf_bytes *out, lf_link from, size_t count);

static inline lf_link lf_nth_link(lf_link first, size_t index)
{
    return first + 4 * index;
}

void lf_build_string(lf_scope *s, lf_bytes *out, lf_link from, const char *text);
