/* The memory that an ordered sink writes its results to: the caller's, or the plan's. */
#pragma once

#include "sinks/ordered/ordered.h"

#include <lanefold/ordered.h>

typedef struct lf_outputs {
    lf_plan *plan;
    lf_output into[2];
    lf_ordered job;  /* with its capacity, count and input count set */
    lf_node *count;  /* the tree over job.count */
    lf_bytes *later; /* lf_store entries, for after the sink */
    lf_bytes *given; /* lf_memory entries: what is written of the caller's */
} lf_outputs;

/* Whether the caller leaves the size of the results to the library. */
bool lf_is_unsized(const lf_compact_options *options);

/* Starts outputs for at most `rows` rows. `options` have been through lf_read_options. */
lf_outputs lf_outputs_open(lf_scope *s, lf_plan *plan, const lf_compact_options *options,
                           uint64_t rows);

/* Lowers the capacity to what the caller's output for a result of `type` holds. Call it for each
 * result before any is placed. */
void lf_outputs_fit(lf_scope *s, lf_outputs *outputs, size_t index, const lf_type *type);

/* Makes a stored tree of the outputs' capacity, in `given` or else in new memory. */
lf_node *lf_outputs_take(lf_scope *s, lf_outputs *outputs, lf_ptype type, void *given);

/* Does the same, and sets `*target` to where the sink is to write the tree. It writes booleans as
 * bytes. */
lf_node *lf_outputs_place(lf_scope *s, lf_outputs *outputs, lf_ptype type, void *given,
                          void **target);

/* Has `tree` written to `stored`, which came from lf_outputs_take, once the sink has run. */
void lf_outputs_store_later(lf_scope *s, lf_outputs *outputs, lf_node *tree, lf_node *stored);

/* Fills the caller's validity of a result with no nulls, if there is one. */
void lf_outputs_all_valid(lf_scope *s, lf_outputs *outputs, size_t index);

/* Fails if `input`, which may be NULL, reads memory of the caller's that is written. */
void lf_outputs_guard(lf_scope *s, const lf_outputs *outputs, const lf_array *input);

/* Does the same for the input count. */
void lf_outputs_guard_count(lf_scope *s, const lf_outputs *outputs);

/* After the sink's steps: guards the input count, adds the results and the count, and seals the
 * plan. */
lf_plan *lf_outputs_close(lf_scope *s, lf_outputs *outputs, lf_array *const *results, size_t count);

/* The tree of an option like `input_count`, which may be NULL. */
lf_node *lf_input_count(lf_scope *s, lf_plan *plan, lf_array *count);

/* sums.c */

/* The values of an aggregate as its fold takes them, which is also how it gives them. */
typedef struct lf_folded {
    const lf_type *type;
    const lf_run_fold *fold;
    lf_node *values; /* A null is replaced by a value that leaves the aggregate as it is. */
} lf_folded;

lf_folded lf_summed(lf_scope *s, const lf_array *array, bool keep_type);
