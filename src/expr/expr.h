/* The expression language: text is parsed to a tree, and that is lowered against a table to an
 * array. docs/expressions.md describes it for users. */
#pragma once

#include "array/array.h"

/* An immutable lf_object. It needs no table, and does not refer to the caller's text. */
typedef struct lf_expr lf_expr;

const lf_expr *lf_expr_parse(lf_scope *s, const char *text);

/* Sets used[i] for each field i of the struct type `table` that `expr` reads, and leaves the rest
 * alone. An unknown column is LF_NOT_FOUND. A table cut down to those fields lowers alike. */
bool lf_expr_columns(lf_scope *s, const lf_expr *expr, const lf_type *table, bool *used);

/* The value of `expr` in each row of the struct `table`. */
lf_array *lf_expr_lower(lf_scope *s, const lf_expr *expr, lf_array *table);

/* The same, for only the rows where the boolean `wanted` holds: the others raise no division by
 * zero and no overflow, and hold anything. `wanted` may be NULL. */
lf_array *lf_expr_lower_where(lf_scope *s, const lf_expr *expr, lf_array *table, lf_node *wanted);

/* The rows where the boolean `predicate` is true and not null. */
lf_node *lf_expr_condition(lf_scope *s, const lf_expr *predicate, lf_array *table);

/* One entry of a select list such as `sum(a * b) as revenue, count(*)`. */
typedef struct lf_select_item {
    const char *aggregate;   /* "sum", "min", "max", "count" or "mean", however it was typed */
    const lf_expr *argument; /* NULL for count(*) */
    const char *name;        /* as given, or else the text of the entry */
} lf_select_item;

/* At least one entry. They last until the scope closes. */
const lf_select_item *lf_expr_parse_select(lf_scope *s, const char *text, size_t *count);

/* The statistics of one column, with a row for each zone. An array that is NULL, or a null row of
 * one, says nothing. `min` and `max` have the column's type, bound its values other than NaN, and
 * need not be among them. The counts are integers. */
typedef struct lf_zone_stats {
    lf_array *min, *max, *null_count, *nan_count;
} lf_zone_stats;

/* Whether each of `zones` zones, of at most `zone_rows` rows, may hold a row where `predicate` is
 * true: a boolean array with no nulls, to be decoded. stats[i] describes field i of `table`. */
lf_array *lf_expr_may_match(lf_scope *s, const lf_expr *predicate, const lf_type *table,
                            const lf_zone_stats *stats, uint64_t zones, uint64_t zone_rows);

/* The values of the integer `node` in the narrowest signed type, of at least `least` bytes, that
 * its tree proves to hold them; `node` itself if there is none narrower. A decimal column is an
 * i128 that seldom needs more than 32 bits, so a sink that computes on one asks for this first. */
lf_node *lf_node_narrowed(lf_scope *s, lf_node *node, size_t least);
