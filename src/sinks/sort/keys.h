/* A row's keys as one unsigned number, its *normalized key*, which orders as the keys do.
 *
 * Each key gives a field with just the bits that its range needs, after a bit for nulls if it has
 * any. The first key is the most significant. Nothing is stored: a field is a tree over the key's.
 *
 *     a in [100, 107], descending     b, nullable, in [0, 999]
 *     | 107 - a: 3 bits               | is null: 1 bit | b, or 0 if null: 10 bits | */
#pragma once

#include "sinks/sort/sort.h"

typedef struct lf_normalized {
    lf_bytes *fields;
    uint64_t bits;  /* of all of them */
    bool is_prefix; /* rows whose numbers are equal may still differ in their keys */

    /* Where a plan over the fields may be kept. It is NULL if they read tables that were made for
     * this call. */
    const lf_memo *memo;
} lf_normalized;

/* The keys are on the context's device. With `needs_prefix_only`, the result may stop after its
 * first 64 bits. */
lf_normalized lf_normalize(lf_scope *s, lf_context *context, const lf_sort_key *keys, size_t count,
                           bool needs_prefix_only, lf_stream stream);

/* A tree of the bits from `low` up to `high`, which are 1 to 64. It is unsigned, and has 64 bits
 * only if it needs more than 32. */
lf_node *lf_normalized_bits(lf_scope *s, const lf_normalized *key, uint64_t low, uint64_t high);
