/* What the array layer, and those who decode it, share about rows of variable size. */
#pragma once

#include "array/array.h"
#include "core/map.h"

/* These do the work of lf_make_slice and the like for variable-size types. `validity` is that of
 * the result. */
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

static inline size_t lf_count_dictionaries(lf_chunks chunks)
{
    size_t count = 0;

    for (size_t i = 0; i < chunks.count; i++)
        count += chunks.at[i]->form == LF_FORM_DICTIONARY;
    return count;
}

/* Makes a tree with a value for each row of `array`. `of_chunk` gives the tree of each chunk that
 * is no dictionary, and of the values of each dictionary that is not sparse, once. With
 * `zero_nulls`, a row whose code is null gives zero. */
typedef lf_node *lf_chunk_fn(lf_scope *s, void *arg, const lf_array *chunk);
lf_node *lf_map_rows(lf_scope *s, const lf_array *array, lf_chunk_fn *of_chunk, void *arg,
                     bool zero_nulls);

/* A merger puts arrays of one type end to end. Each appears once, however often it is added. */
typedef struct lf_merger {
    lf_object object;
    lf_bytes parts;
    lf_map firsts;
    uint64_t rows;
} lf_merger;

lf_merger *lf_merger_new(lf_scope *s);

/* Returns the row at which `array` starts. */
uint64_t lf_merger_add(lf_scope *s, lf_merger *merger, lf_array *array);

/* Adds the elements of lists, or the bytes of plain strings, and gives where each row starts. */
lf_node *lf_merger_add_elements(lf_scope *s, lf_merger *merger, const lf_array *array);

lf_array *lf_merger_concat(lf_scope *s, const lf_merger *merger);

typedef struct lf_coded {
    lf_node *codes;
    lf_array *dictionary;
} lf_coded;

/* Any array as codes into one dictionary. The nulls stay with `array`. */
lf_coded lf_as_coded(lf_scope *s, lf_array *array);

/* `codes` as `type`, raising LF_FAULT_CODE where they are not below `count`. */
lf_node *lf_codes_within(lf_scope *s, lf_node *codes, uint64_t count, lf_ptype type);

/* sparse.c */

/* Going through a dictionary of fewer values takes little time, however few rows use it. */
#define LF_LARGE_DICTIONARY 65536

/* Some `rows` of an array of LF_FORM_OFFSETS or LF_FORM_SPANS, as spans over its own elements. They
 * are also null where `validity`, which may be NULL, is false. Work on them visits no other row. */
lf_array *lf_point_at_rows(lf_scope *s, const lf_array *array, lf_node *rows, lf_node *validity);

/* The same rows, pointed at in that way where a plain dictionary has far more values than `array`
 * has rows. */
lf_array *lf_without_sparse_dictionaries(lf_scope *s, lf_array *array);

/* retype.c */

/* `type` with the types of `children` for its fields, if it has any. */
const lf_type *lf_type_over(lf_scope *s, const lf_type *type, lf_array *const *children);

/* spans.c */

/* Where the rows of LF_FORM_OFFSETS or LF_FORM_SPANS lie among their elements, as u64 and u32. A
 * null row is empty. So is one that lies outside, which raises LF_FAULT_OFFSET; but only in
 * `sizes`, and the start of an empty row may be anything. The sizes are saturated. */
typedef struct lf_spans {
    lf_node *starts, *sizes;
} lf_spans;

lf_spans lf_spans_of(lf_scope *s, const lf_array *array);

/* Narrows u64 sizes to u32. UINT32_MAX stands for all from there on, and decoding refuses such a
 * row. */
lf_node *lf_saturated_sizes(lf_scope *s, lf_node *sizes);

/* The number of each of the `total` elements of some lists, in order. `starts` says where each list
 * lies, and `offsets` are the running sums of their sizes from 0. All are u64. */
lf_node *lf_number_elements(lf_scope *s, lf_node *starts, lf_node *offsets, uint64_t total);

/* `tree`, but zero where `validity`, which may be NULL, is false. */
lf_node *lf_zero_nulls(lf_scope *s, lf_node *tree, lf_node *validity);

/* `tree` plus a number, wrapping. */
lf_node *lf_shifted(lf_scope *s, lf_node *tree, uint64_t by);
