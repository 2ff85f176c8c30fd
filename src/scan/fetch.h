/* Reads the leaves of a recipe, in parallel, into the memory of a context's device. */
#pragma once

#include "scan/progress.h"
#include "scan/recipe.h"

#define LF_ALL_LEAVES UINT64_MAX

/* Gives an array to each leaf that has none and outlasts the row `end`. The leaves of one call
 * share allocations, which live as long as any of them. `progress` may be NULL. */
bool lf_fetch(lf_scope *s, lf_context *context, lf_recipe *recipe, uint64_t end,
              const lf_progress *progress);
