/* Queries: a list of aggregates of expressions, under a condition. */
#pragma once

#include "expr/expr.h"
#include "sinks/reduce.h"

/* A parsed query. What it points to belongs to the scope that parsed it. */
typedef struct lf_select {
    size_t count;
    const lf_select_item *items;
    const lf_aggregate *aggregates;
    const lf_expr *where; /* NULL for all rows */
    bool partial;
} lf_select;

lf_select lf_select_parse(lf_scope *s, const char *text, const lf_query_options *options);

/* Sets used[i] for each field of `table` that the query reads. */
bool lf_select_columns(lf_scope *s, const lf_select *query, const lf_type *table, bool *used);

/* The one row of the query over `table`, computed at once. */
lf_array *lf_select_now(lf_scope *s, lf_context *context, const lf_select *query, lf_array *table,
                        lf_stream stream);

/* See lf_query_merge. */
lf_array *lf_select_merge(lf_scope *s, lf_context *context, const lf_select *query,
                          lf_array *partials);
