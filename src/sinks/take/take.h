/* Take, for the library's own use. The functions that end in _now run on `stream` and wait. */
#pragma once

#include "sinks/take/column.h"

/* See lf_take. */
lf_array *lf_take_now(lf_scope *s, lf_context *context, lf_array *array, lf_array *indices,
                      lf_stream stream);

/* The same for `rows` that are stored on the context's device, and known to be in range. */
lf_array *lf_gather_now(lf_scope *s, lf_context *context, lf_array *array, lf_array *rows,
                        lf_stream stream);

/* spans.c: the two steps of spans.h. */

void lf_plan_measure_rows(lf_scope *s, lf_plan *plan, const lf_spans_args *args);
void lf_plan_fill_rows(lf_scope *s, lf_plan *plan, const lf_spans_args *args, uint64_t bytes);

/* variable.c */

/* Whether the host looks up `count` short rows in less time than it takes to plan a decode. */
static inline bool lf_are_few_lookups(const lf_context *context, uint64_t count)
{
    enum { FEW = 256 };

    return !context->gpu && count <= FEW;
}

/* Whether looking up `count` rows of strings or lists costs less than decoding all of them. */
bool lf_is_selective(const lf_context *context, lf_array *column, uint64_t count);

/* The wanted rows of strings or lists, decoded as `type`. A null index gives an empty row, which is
 * null if `nulls_at_indices` is set. */
lf_array *lf_take_variable_now(lf_scope *s, lf_context *context, lf_array *column,
                               const lf_type *type, const lf_wanted *wanted, bool nulls_at_indices,
                               lf_stream stream);
