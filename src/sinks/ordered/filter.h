#pragma once

#include "plan/plan.h"

/* The rows of `array` where the boolean `mask` holds, decoded on the context's device into just
 * the memory that they take. Runs on `stream` and waits. */
lf_array *lf_filter_now(lf_scope *s, lf_context *context, lf_array *array, lf_node *mask,
                        lf_stream stream);

/* The same for the columns of a query, whose mask is yet to be pushed down. With the `memo` of a
 * resident table, that keeps what makes later filters of it quick to plan. */
lf_array *lf_filter_table(lf_scope *s, lf_context *context, lf_array *table, lf_node *mask,
                          const lf_memo *memo, lf_stream stream);
