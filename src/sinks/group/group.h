/* Aggregates by group.
 *
 *     keys.c        gives each row a slot, through dictionary.c and hash_table.c where it must
 *     accumulate.c  adds each row's integers to the cells of its slot, in any order
 *     scattered.c   first orders the rows, by partition.c, if the cells outgrow a GPU's cache
 *     groups.c      collects the terms that share a pass, and finds the slots that have rows
 *     sums.c        makes exact sums of any width, and sums of floats, out of such terms
 *     histogram.c   counts distinct values, and finds quantiles among them
 *     aggregates.c  makes each aggregate out of those
 *
 * Only the first three have kernels. The rest is trees, so both back ends give the same bits. */
#pragma once

#include "expr/select.h"
#include "sinks/group/keys.h"

/* What an aggregate takes from each row, or has made of each group so far. A state that comes out
 * of one grouping can go into another, which is how partial results merge. Parts may be NULL. */
typedef struct lf_state {
    /* A sum has its low 64 bits here, and a variance its mean. Where the rows of a state stand for
     * distinct values, a group has as many rows as it has of those. */
    lf_array *values;

    lf_node *counts; /* i64: how many rows each stands for. Without it, one unless it is null. */

    /* What `values` leave out. i128: the higher bits of an exact sum; or f64: a rounding error. */
    lf_node *rest;

    lf_node *squares; /* f64: the sum of the squared deviations from the mean */
} lf_state;

typedef struct lf_group_aggregate {
    lf_aggregate_call call;
    lf_state input;      /* count(*) has no part */
    const lf_type *type; /* that decides the result; see lf_expr_argument */
} lf_group_aggregate;

typedef struct lf_grouping {
    uint64_t rows;
    lf_node *wanted; /* boolean, or NULL for all rows */
    const lf_group_key *keys;
    size_t key_count; /* With none, there is one group, even of no rows. */
    const lf_group_aggregate *aggregates;
    size_t aggregate_count;
    bool is_partial;
} lf_grouping;

/* Columns that are computed by whatever reads them. Those of few rows are mostly on the host. */
typedef struct lf_grouped {
    uint64_t rows;
    lf_array **keys;
    lf_state *aggregates; /* Unless the grouping is partial, the answers are their `values`. */
} lf_grouped;

/* The groups come in an order that depends only on the input. */
lf_grouped lf_group_rows(lf_scope *s, lf_executor *e, const lf_grouping *grouping);
