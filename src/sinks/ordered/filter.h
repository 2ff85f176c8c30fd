#pragma once

#include "plan/plan.h"

/* The rows of `array` where the boolean `mask` holds, decoded on the context's device into just
 * the memory that they take. Runs on `stream` and waits. */
lf_array *lf_filter_now(lf_scope *s, lf_context *context, lf_array *array, lf_node *mask,
                        lf_stream stream);
