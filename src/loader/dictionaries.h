/* A function of strings or lists is computed once for each value of their dictionary, and a loader
 * computes it anew for each block. The right side of a join is such a dictionary too. So where that
 * has far more values than a block has rows, those rows are looked up first. */
#pragma once

#include "array/array.h"
#include "runtime/context.h"

/* The same rows as `array`, a table or a column. It waits for a stream of its own. */
lf_array *lf_without_large_dictionaries(lf_scope *s, lf_context *context, lf_array *array);
