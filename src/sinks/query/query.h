/* Queries of one table.
 *
 *     query.c    runs the steps of a bound query (expr/select.h), and merges partial results
 *     totals.c   the step that has no keys and needs only one pass
 *     states.c   the table in which the states of groups travel
 *     rows.c     what comes last: a condition, an order, a limit, and the list */
#pragma once

#include "sinks/group/group.h"

#include <lanefold/query.h>

#define LF_NO_LIMIT UINT64_MAX

/* A query with all its options. It lasts as long as the scope that made it. */
typedef struct lf_statement {
    lf_select select;
    uint64_t offset, limit;
    bool is_partial;
    uint64_t signature; /* of the texts that decide what a partial result holds */

    /* Set by lf_statement_bind */
    lf_bound_select bound;
    const lf_type *table;
} lf_statement;

lf_statement *lf_statement_new(lf_scope *s, const char *select, const lf_query_options *options);

/* Binds a statement to a type. It then runs on any table that has those fields of `table` that it
 * reads. */
bool lf_statement_bind(lf_scope *s, lf_statement *statement, const lf_type *table);

/* Sets used[i] for each field of `table` that `expr`, which may be NULL, reads. */
void lf_mark_columns(lf_scope *s, const lf_expr *expr, const lf_type *table, bool *used);

/* Whether a statement reads each field of its table, other than for its condition. */
bool *lf_statement_columns(lf_scope *s, const lf_statement *statement);

/* Whether its answer is the one row of its first step. */
static inline bool lf_is_plain(const lf_statement *statement)
{
    return statement->bound.is_plain && statement->offset == 0 && statement->limit > 0;
}

/* Counts the rows that the answer is cut from: those that the offset skips, and then the limit. */
static inline uint64_t lf_statement_reach(const lf_statement *statement)
{
    return statement->offset + LF_MIN(statement->limit, LF_NO_LIMIT - statement->offset);
}

/* Both give a decoded table, which is on the host or on the context's device. */
lf_array *lf_statement_run(lf_scope *s, lf_executor *e, const lf_statement *statement,
                           lf_array *table, bool is_partial);
lf_array *lf_statement_merge(lf_scope *s, lf_executor *e, const lf_statement *statement,
                             lf_array *partials, bool is_partial);

/* totals.c. The grouping is the first step of the statement, and may be partial only if that is
 * plain. The row has the statement's names if it is, and otherwise those of a step. */

bool lf_can_fold(const lf_grouping *grouping);

lf_array *lf_plan_totals(lf_scope *s, lf_plan *plan, const lf_statement *statement,
                         const lf_grouping *grouping);
lf_array *lf_totals_now(lf_scope *s, const lf_executor *e, const lf_statement *statement,
                        const lf_grouping *grouping);

/* Whether `partials` are rows of totals for this statement, which need not be bound. */
bool lf_holds_totals(const lf_statement *statement, const lf_array *partials);
lf_array *lf_merge_totals(lf_scope *s, lf_context *context, const lf_statement *statement,
                          lf_array *partials, bool is_partial);

/* states.c */

/* The result of a partial grouping, which is the first step of the statement, as a table. */
lf_array *lf_pack_states(lf_scope *s, const lf_statement *statement, const lf_grouped *grouped);

/* If `partials` are such tables of this statement, a type that binds it as its own table did.
 * Otherwise NULL. */
const lf_type *lf_source_of_states(lf_scope *s, const lf_statement *statement,
                                   const lf_array *partials);

/* Gives the grouping that merges such partial results. */
lf_grouping lf_unpack_states(lf_scope *s, const lf_statement *statement, lf_array *partials);

/* rows.c */

/* The `used` columns of `table`, which take over its nulls. */
lf_array *lf_used_columns(lf_scope *s, const lf_array *table, const bool *used);

/* These two work on `context`, and give the rows from `first` up to `end`, decoded. */

/* The columns of `table` that the items and the order of `rows` read. */
lf_array *lf_choose_rows(lf_scope *s, lf_context *context, const lf_result_rows *rows,
                         lf_array *table, uint64_t first, uint64_t end, lf_stream stream);

/* Computes the items of the list. `memo` may be NULL; see lf_filter_table. */
lf_array *lf_project(lf_scope *s, lf_context *context, const lf_result_rows *rows, lf_array *table,
                     uint64_t first, uint64_t end, const lf_memo *memo, lf_stream stream);
