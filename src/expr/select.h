/* The clauses of a query: parsed, and then bound to the columns of a table. All that these structs
 * point to lasts until the scope closes. */
#pragma once

#include "expr/expr.h"

/* The first five are numbered as lf_aggregate is. */
typedef enum lf_call_kind {
    LF_CALL_SUM,
    LF_CALL_MIN,
    LF_CALL_MAX,
    LF_CALL_COUNT,
    LF_CALL_MEAN,
    LF_CALL_VAR, /* of a sample, as is the next */
    LF_CALL_STDDEV,
    LF_CALL_VAR_POP,
    LF_CALL_STDDEV_POP,
    LF_CALL_COUNT_DISTINCT,
    LF_CALL_QUANTILE, /* one of the values */
    LF_CALL_QUANTILE_CONT
} lf_call_kind;

/* Whether an aggregate tells its values apart or returns one, so that they need a type that is
 * stored. */
static inline bool lf_returns_a_value(lf_call_kind kind)
{
    return kind == LF_CALL_MIN || kind == LF_CALL_MAX || kind >= LF_CALL_COUNT_DISTINCT;
}

#define LF_WHOLE_FRACTION INT64_C(1000000000000000000)

typedef struct lf_aggregate_call {
    lf_call_kind kind;
    const lf_expr *argument; /* NULL for count(*). Equal arguments are one object. */
    uint64_t fraction;       /* of a quantile, in parts of LF_WHOLE_FRACTION */
    const char *name;        /* for messages */
} lf_aggregate_call;

typedef struct lf_select_item {
    const lf_expr *expr; /* NULL for *, until it is bound */
    const char *name;    /* its alias, or else its text */
    bool has_alias;
} lf_select_item;

typedef struct lf_order_item {
    const lf_expr *expr;
    bool descending, nulls_first;
} lf_order_item;

/* Some rows of a table, in some order, and expressions over them. */
typedef struct lf_result_rows {
    const lf_expr *condition; /* NULL for all rows */
    const lf_order_item *order;
    size_t order_count;
    const lf_select_item *items;
    size_t item_count;
} lf_result_rows;

/* Turns a table into one with a row for each group. Its columns are the keys and then the calls,
 * and are named by lf_step_column. */
typedef struct lf_group_step {
    const lf_expr *condition;
    const lf_expr *const *keys;
    size_t key_count;
    const lf_aggregate_call *calls;
    size_t call_count;
} lf_group_step;

const char *lf_step_column(lf_scope *s, size_t index);

/* The texts of a query. All but the first may be NULL. */
typedef struct lf_clauses {
    const char *select, *where, *group_by, *having, *order_by;
} lf_clauses;

typedef struct lf_select {
    lf_result_rows rows; /* Its condition is `where`. */
    bool is_distinct;
    const lf_expr *const *keys;
    size_t key_count;
    const lf_expr *having;
} lf_select;

lf_select lf_select_parse(lf_scope *s, const lf_clauses *clauses);

/* bind.c */

/* Each step takes the result of the one before, and `output` that of the last. There is a second
 * step only for `distinct` of aggregates. */
typedef struct lf_bound_select {
    size_t step_count;
    lf_group_step steps[2];
    lf_result_rows output;

    /* The query is only a condition and a list of sum, min, max, count and mean. The calls are then
     * the items, one for one and under their names. */
    bool is_plain;
} lf_bound_select;

/* Only the names of the fields of `table` matter. A table that is cut down to those that the result
 * reads binds alike. */
lf_bound_select lf_select_bind(lf_scope *s, const lf_select *select, const lf_type *table);

/* lower.c. Rows where the boolean `wanted` does not hold raise no division by zero and no overflow,
 * and hold anything. `wanted` may be NULL. No work is pushed down yet. */

lf_array *lf_expr_key(lf_scope *s, const lf_expr *key, lf_array *table, lf_node *wanted);

/* What `call` takes, and in `type` the type that decides its result. Computed integers count as 64
 * bits or more, and unless lf_returns_a_value they are given whole, as i128. */
lf_array *lf_expr_argument(lf_scope *s, const lf_aggregate_call *call, lf_array *table,
                           lf_node *wanted, const lf_type **type);
