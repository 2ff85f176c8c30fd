/* Numbering distinct u64 keys. The table is that of ops/probe.h, so a key's slot depends only on
 * which keys there are, and is the same on every run and on both back ends. */
#pragma once

#include "sinks/group/partition.h"

typedef struct lf_hash_table {
    lf_buffer *entries; /* on the context's device */

    /* These are the entries as u64, for each slot and one more. They are on the host if they are
     * few. */
    lf_node *column;

    uint32_t slots; /* about twice the keys */
    uint64_t seed;

    /* The part of the table that each of its rows touches. NULL for few rows, and on the CPU. */
    const lf_parts *parts;
} lf_hash_table;

/* A table of the `keys` in the rows that are `wanted`, which may be NULL. They are known to have at
 * most `most` values. */
lf_hash_table lf_hash_table_of(lf_scope *s, lf_executor *e, lf_node *keys, lf_node *wanted,
                               uint64_t most);

/* The u32 slot of each of any `keys`, or table->slots for one that is not in the table. */
lf_node *lf_hash_table_find(lf_scope *s, const lf_hash_table *table, lf_node *keys);

/* The key in each of the u32 `slots`. */
lf_node *lf_hash_table_keys(lf_scope *s, const lf_hash_table *table, lf_node *slots);
