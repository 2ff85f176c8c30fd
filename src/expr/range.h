/* What a tree proves about its integers, with no look at the data.
 *
 * A decimal is an i128, but its chunks are stored far narrower: 4 packed bits under a cast, say.
 * Ranges let arithmetic stay as narrow, and drop the overflow checks that cannot fire. */
#pragma once

#include "ops/ops.h"

typedef struct lf_range {
    i128 low, high;
} lf_range;

/* For integers of up to 128 bits. */
lf_range lf_range_of_type(lf_ptype type);

static inline lf_range lf_range_union(lf_range a, lf_range b)
{
    return (lf_range){LF_MIN(a.low, b.low), LF_MAX(a.high, b.high)};
}

static inline bool lf_range_holds(lf_range outer, lf_range inner)
{
    return outer.low <= inner.low && inner.high <= outer.high;
}

/* The range of LF_ADD, LF_SUB or LF_MUL. False if that may have more than 38 digits. */
bool lf_range_combine(lf_operator code, lf_range a, lf_range b, lf_range *out);

/* The narrowest signed type of at least `least` bytes that holds `range`. */
lf_ptype lf_range_type(lf_range range, size_t least);

/* Remembers what it has found and built, for as long as the scope lasts. */
typedef struct lf_ranges lf_ranges;
lf_ranges *lf_ranges_new(lf_scope *s);

lf_range lf_range_of(lf_ranges *ranges, lf_node *node);

/* The values of `node`, without the casts that only widen them. */
lf_node *lf_unwidened(lf_ranges *ranges, lf_node *node);
