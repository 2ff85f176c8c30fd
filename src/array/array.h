/* Arrays: a logical type over trees of nodes. The functions here carry nulls through the
 * operations of ops/ops.h. */
#pragma once

#include "core/type.h"
#include "ops/ops.h"

struct lf_array {
    lf_object object;
    const lf_type *type;
    uint64_t length;
    lf_node *validity; /* boolean; NULL when no row is null */
    lf_node *values;   /* of fixed-width types; anything under a null */
    size_t child_count;
    lf_array **children; /* the fields of a struct */
};

/* Retains all it is given. Makes `type` nullable if there is a validity, and drops a validity
 * that is constantly true. */
lf_array *lf_make_array(lf_scope *s, const lf_type *type, uint64_t length, lf_node *validity,
                        lf_node *values, lf_array *const *children, size_t child_count);

/* A fixed-width array. `values` has the width of `type`; `validity` may be NULL. */
lf_array *lf_make_column(lf_scope *s, const lf_type *type, lf_node *values, lf_node *validity);

/* The same, typed as a plain number. */
lf_array *lf_make_numbers(lf_scope *s, lf_node *values, lf_node *validity);

/* `value` is NULL for nulls. */
lf_array *lf_make_constant(lf_scope *s, const lf_type *type, const lf_scalar *value,
                           uint64_t length);

lf_array *lf_make_struct(lf_scope *s, const char *const *names, lf_array *const *fields,
                         size_t count, uint64_t length, lf_node *validity);

/* Integers under another fixed-width type, widened to its storage if narrower. */
lf_array *lf_make_annotated(lf_scope *s, lf_array *integers, const lf_type *type);

/* Nulls the rows where `validity`, which may be NULL, is false. */
lf_array *lf_make_masked(lf_scope *s, lf_array *array, lf_node *validity);

lf_array *lf_make_slice(lf_scope *s, lf_array *array, uint64_t offset, uint64_t length);
lf_array *lf_make_concat(lf_scope *s, lf_array *const *chunks, size_t count);

/* values[codes[i]], null if either is. The code of a null row is never looked up. */
lf_array *lf_make_gather(lf_scope *s, lf_array *codes, lf_array *values);

lf_array *lf_make_patch(lf_scope *s, lf_array *base, lf_node *indices, uint64_t offset,
                        lf_array *values);

/* The values of `array`, which must be integers with no nulls; `role` names them in an error. */
lf_node *lf_integers_of(lf_scope *s, const lf_array *array, const char *role);

/* The validity as a node, even if the array has none. */
lf_node *lf_validity_of(lf_scope *s, const lf_array *array);

/* The conjunction of two validities, either of which may be NULL. */
lf_node *lf_validity_and(lf_scope *s, lf_node *a, lf_node *b);

/* The rows of a boolean array that are true and not null. */
lf_node *lf_truth_of(lf_scope *s, const lf_array *array);

/* A copy of `array` with every tree, its children's included, replaced by `change` of it. */
typedef lf_node *lf_tree_fn(lf_scope *s, void *arg, lf_node *tree);
lf_array *lf_map_trees(lf_scope *s, lf_array *array, lf_tree_fn *change, void *arg);
