/* Decoding arrays into contiguous columns. */
#pragma once

#include "array/variable.h"
#include "plan/plan.h"

/* Adds the stores of `array`, an input of `plan`, and returns the decoded array that they fill.
 * `into` is the caller's, and may be NULL.
 *
 * Strings and lists are sized here and now, on plan->stream, so their trees must not depend on the
 * plan's own steps. To decode rows that a plan selects, execute it first. */
lf_array *lf_plan_decode(lf_scope *s, lf_plan *plan, lf_array *array, const lf_output *into);

/* Plans, runs and waits. */
lf_array *lf_decode_now(lf_scope *s, lf_context *context, lf_array *array, lf_stream stream);

/* variable.c */

lf_array *lf_plan_decode_variable(lf_scope *s, lf_plan *plan, lf_array *array);

/* dictionary.c */

/* The same strings as i32 picks from a pool in which none repeats. The pool is decoded at once. */
lf_picked lf_distinct_picks(lf_scope *s, lf_plan *plan, lf_picked picked);

/* overlap.c */

/* Fails if `tree` reads any of `bytes` bytes at `output`. With a `width` other than 0, a row may
 * read the `width` bytes that it is about to write. Returns whether one does. */
bool lf_check_overlap(lf_scope *s, const lf_node *tree, const void *output, uint64_t bytes,
                      size_t width);
