/* Keeping rows that nobody asked for from raising errors. */
#pragma once

#include "tree/node.h"

/* Replaces each of `trees` that is not NULL by one that raises division by zero and overflow only
 * where the boolean `wanted` holds. What the trees share, they go on sharing. */
void lf_guard_faults(lf_scope *s, lf_node **trees, size_t count, lf_node *wanted);
