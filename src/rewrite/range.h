/* What a tree proves about its integers, with no look at the data.
 *
 * Decimals and the results of exact arithmetic are i128, but their chunks are stored far narrower:
 * 4 packed bits under a cast, say. Ranges let arithmetic stay as narrow, and drop the overflow
 * checks that cannot fire. */
#pragma once

#include "ops/ops.h"
#include "tree/op.h"

static inline lf_bounds lf_range_union(lf_bounds a, lf_bounds b)
{
    return (lf_bounds){LF_MIN(a.low, b.low), LF_MAX(a.high, b.high)};
}

static inline bool lf_range_holds(lf_bounds outer, lf_bounds inner)
{
    return outer.low <= inner.low && inner.high <= outer.high;
}

/* The range of the exact results of a binary operator. False if that may not fit an i128, or if
 * the operator gives no integer. */
bool lf_range_combine(lf_operator code, lf_bounds a, lf_bounds b, lf_bounds *out);

/* The narrowest signed type of at least `least` bytes that holds `range`. */
lf_ptype lf_range_type(lf_bounds range, size_t least);

/* Like lf_range_type, but gives an unsigned type where that is narrower. */
lf_ptype lf_range_narrowest(lf_bounds range, size_t least);

/* An lf_ranges remembers the ranges that it has found and the trees that it has built, for as long
 * as the scope lasts. */
typedef struct lf_ranges lf_ranges;
lf_ranges *lf_ranges_new(lf_scope *s);

/* Frees what it has remembered, ahead of its scope. */
void lf_ranges_forget(lf_ranges *ranges);

lf_bounds lf_range_of(lf_ranges *ranges, lf_node *node);

/* Gives the range of the right operand of `code`. A constant usually stands for all values of its
 * size, so that kernels are shared. But the count of a shift, the divisor of a remainder and a
 * bound decide the range of the result, so those stand for themselves. */
lf_bounds lf_range_of_operand(lf_ranges *ranges, lf_operator code, lf_node *right);

/* The values of `node`, without the casts that only widen them. */
lf_node *lf_unwidened(lf_ranges *ranges, lf_node *node);

/* The values of the integer `node` in the narrowest type, of at least `least` bytes, that
 * its tree proves to hold them; `node` itself if there is none narrower. A decimal column is an
 * i128 that seldom needs more than 32 bits, so a sink that computes on one asks for this first. */
lf_node *lf_node_narrowed(lf_scope *s, lf_node *node, size_t least);

/* Whether the tree shows that each row of some integers is 1 more than the one before. If so, this
 * sets *range to their first and their last. */
bool lf_counts_up(const lf_node *node, lf_bounds *range);
