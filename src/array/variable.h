/* What the array layer, and those who decode it, share about rows of variable size. */
#pragma once

#include "array/array.h"
#include "core/map.h"

/* The parts of lf_make_slice and the like for these types. `validity` is that of the result. */
lf_array *lf_slice_variable(lf_scope *s, const lf_array *array, uint64_t offset, uint64_t length);
lf_array *lf_concat_variable(lf_scope *s, lf_array *const *chunks, size_t count, uint64_t length,
                             lf_node *validity);
lf_array *lf_gather_variable(lf_scope *s, lf_node *codes, lf_array *values, lf_node *validity);

/* Passes nulls down to each of the chunks. */
lf_array *lf_mask_chunks(lf_scope *s, const lf_array *chunks, lf_node *validity);

/* The chunks of an array, which may be just itself. */
typedef struct lf_chunks {
    lf_array *const *at;
    size_t count;
} lf_chunks;

static inline lf_chunks lf_chunks_of(lf_array *const *array)
{
    if ((*array)->form == LF_FORM_CHUNKS)
        return (lf_chunks){(*array)->children, (*array)->child_count};
    return (lf_chunks){array, 1};
}

/* A tree with a value for each row of `array`. `of_chunk` gives it for each array below that has
 * neither chunks nor picks, once for a pool. With `zero_nulls`, a null pick gives zero. */
typedef lf_node *lf_chunk_fn(lf_scope *s, void *arg, const lf_array *chunk);
lf_node *lf_map_rows(lf_scope *s, const lf_array *array, lf_chunk_fn *of_chunk, void *arg,
                     bool zero_nulls);

/* Puts arrays of one type end to end, each once however often it is added. */
typedef struct lf_merger {
    lf_object object;
    lf_bytes parts;
    lf_map firsts;
    uint64_t rows;
} lf_merger;

lf_merger *lf_merger_new(lf_scope *s);

/* Returns the row at which `array` starts. */
uint64_t lf_merger_add(lf_scope *s, lf_merger *merger, lf_array *array);
lf_array *lf_merger_join(lf_scope *s, const lf_merger *merger);

typedef struct lf_picked {
    lf_node *picks;
    lf_array *pool;
} lf_picked;

/* Any array as picks from one pool, nulls aside. */
lf_picked lf_picks_of(lf_scope *s, lf_array *array);

/* `picks` as `type`, raising LF_FAULT_CODE where they are not below `count`. */
lf_node *lf_picks_within(lf_scope *s, lf_node *picks, uint64_t count, lf_ptype type);

/* `type` with the types of `children` for its fields, if it has any. */
const lf_type *lf_type_over(lf_scope *s, const lf_type *type, lf_array *const *children);

/* spans.c */

/* Where the rows of LF_FORM_OFFSETS or LF_FORM_SPANS lie among their elements, as u64 and u32. A
 * null row is empty. So is one that lies outside, which raises LF_FAULT_OFFSET; but only in
 * `sizes`, and the start of an empty row may be anything. */
typedef struct lf_spans {
    lf_node *starts, *sizes;
} lf_spans;

lf_spans lf_spans_of(lf_scope *s, const lf_array *array);

/* `tree`, but zero where `validity`, which may be NULL, is false. */
lf_node *lf_zero_nulls(lf_scope *s, lf_node *tree, lf_node *validity);

/* `tree` plus a number, wrapping. */
lf_node *lf_shifted(lf_scope *s, lf_node *tree, uint64_t by);
