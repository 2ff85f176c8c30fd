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

/* Does the same for one tree, which may be NULL. */
lf_node *lf_plan_decode_tree(lf_scope *s, lf_plan *plan, lf_node *tree);

/* Plans, runs and waits. */
lf_array *lf_decode_now(lf_scope *s, lf_context *context, lf_array *array, lf_stream stream);

/* The same, with a new plan from lf_plan_once. */
lf_array *lf_decode_once(lf_scope *s, lf_plan *plan, lf_array *array);

/* variable.c */

/* Does the work of lf_plan_decode for strings, lists and maps. */
lf_array *lf_plan_decode_variable(lf_scope *s, lf_plan *plan, lf_array *array);

/* strings.c and lists.c. `validity` is that of the result, and is planned already. */

lf_array *lf_plan_decode_strings(lf_scope *s, lf_plan *plan, lf_array *strings, lf_node *validity);
lf_array *lf_plan_decode_lists(lf_scope *s, lf_plan *plan, lf_array *lists, lf_node *validity);

/* The number of elements in each row of lists or maps, and 0 for a null. */
lf_node *lf_list_sizes(lf_scope *s, const lf_array *lists);

/* Measures the string columns of a table on the context's device, so that planning to decode them
 * need not wait for it. Their memory must never change. */
void lf_measure_ahead(lf_scope *s, lf_context *context, const lf_array *table, lf_stream stream);

/* few_values.c */

/* Adds the steps that write the `offsets` and the `bytes` of `strings`, whose dictionaries must be
 * plain. Returns false, with no failure, if they do not suit that sink. */
bool lf_plan_few_values(lf_scope *s, lf_plan *plan, const lf_array *strings, const lf_node *offsets,
                        const lf_buffer *bytes, uint64_t longest);

/* dictionary.c */

/* The same strings as i32 codes into a dictionary in which no value repeats. The dictionary is
 * decoded at once. */
lf_coded lf_deduplicate_dictionary(lf_scope *s, lf_plan *plan, lf_coded coded);

/* overlap.c */

/* Fails if `tree` reads any of `bytes` bytes at `output`. With a `width` other than 0, a row may
 * read the `width` bytes that it is about to write. Returns whether one does. */
bool lf_check_overlap(lf_scope *s, const lf_node *tree, const void *output, uint64_t bytes,
                      size_t width);
