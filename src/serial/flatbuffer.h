/* Reads FlatBuffers in place, checking each access instead of verifying first. Nothing need be
 * aligned. An absent table, vector or field reads as empty or zero; a broken one is LF_CORRUPT. */
#pragma once

#include "serial/blob.h"

typedef struct lf_flatbuffer lf_flatbuffer;

typedef struct lf_fb_table {
    lf_flatbuffer *in; /* NULL if the table is absent */
    uint64_t at;
} lf_fb_table;

typedef struct lf_fb_vector {
    lf_flatbuffer *in;
    const uint8_t *data;
    size_t count;
} lf_fb_vector;

/* `name` says in errors what `bytes` hold.
 *
 * Tables may share children, so a few bytes can spell an enormous tree. All that is visited is
 * therefore charged to a budget of a few times the size, and LF_LIMIT ends a walk that spends it.
 */
lf_fb_table lf_fb_root(lf_scope *s, lf_blob bytes, const char *name);

/* An unsigned field of `size` bytes. */
uint64_t lf_fb_scalar(lf_scope *s, lf_fb_table table, unsigned id, size_t size);

/* Reads an unsigned field whose default is not zero. */
uint64_t lf_fb_scalar_or(lf_scope *s, lf_fb_table table, unsigned id, size_t size, uint64_t absent);

lf_fb_table lf_fb_child(lf_scope *s, lf_fb_table table, unsigned id);
lf_fb_vector lf_fb_items(lf_scope *s, lf_fb_table table, unsigned id, size_t item_size);
lf_blob lf_fb_bytes(lf_scope *s, lf_fb_table table, unsigned id);

/* Reads a string field. It never returns NULL. */
const char *lf_fb_string(lf_scope *s, lf_fb_table table, unsigned id);

/* Vectors of tables and strings hold offsets. */
#define LF_FB_OFFSET 4
lf_fb_table lf_fb_table_at(lf_scope *s, lf_fb_vector vector, size_t index);
const char *lf_fb_string_at(lf_scope *s, lf_fb_vector vector, size_t index);
