/* Joins: a left table, the *probe side*, with one *build side* after another.
 *
 *     bind.c        finds the keys and the columns of each join, from the types alone
 *     conditions.c  moves the terms of a condition to where they can first be tested
 *     keys.c        turns the keys of either side into one slot for each row
 *     build.c       makes the tables that lead from a slot to right rows, and stores their columns
 *     scatter.c     writes each right row to its slot
 *     tables.c      stores trees on the device
 *     probe.c       writes the trees that look left rows up in those
 *     size.c        refuses a result that would not fit
 *     query.c       runs a query over the result
 *
 * While a build side is unique, no left row moves. A right column is a gather, and the rows that a
 * join drops are only marked. So the sink above does it all in the kernel that decodes. */
#pragma once

#include "sinks/join/keys.h"
#include "sinks/query/query.h"

#include <lanefold/join.h>

/* Each join deepens the trees by a few levels. */
#define LF_MOST_JOINS 64

/* A right column, in the form in which it is gathered. */
typedef struct lf_payload {
    const lf_type *type;
    lf_node *values; /* stored and narrow; codes if there is a dictionary, and NULL for its rows */
    lf_bounds range; /* of those, if they are integers */
    lf_node *validity;    /* stored as u8; or NULL */
    lf_array *dictionary; /* for all but fixed-width types */
} lf_payload;

/* The tables are stored on the context's device. Those by slot have one more entry, which is 0. */
typedef struct lf_build_side {
    lf_key_map keys;

    /* Whether each slot has rows, as u8. It is NULL if `rows` or `counts` tell, or if every slot
     * that can be found has. */
    lf_node *flags;

    /* For unique keys: the row of each slot, plus 1. It is NULL if each slot is its own row. */
    lf_node *rows;

    /* Repeated keys: a slot has `counts` rows, which `order` lists from `starts` on. */
    lf_node *counts, *starts, *order;

    lf_payload *payloads; /* for each column that the join adds; with no type if it is not used */
} lf_build_side;

typedef struct lf_bound_join {
    lf_join_kind kind;
    lf_array *right;     /* under the names that the conditions use */
    const lf_memo *memo; /* that of the right table as it was given */
    lf_join_key *keys;
    size_t key_count;

    /* The other terms of `on`, by the sides that they name. Each may be NULL. */
    const lf_expr *of_left, *of_right, *of_both;

    const lf_type *left;  /* the result of the joins before it */
    const lf_type *scope; /* the columns that `on` may name: those, and then the `added` ones */
    size_t *added;        /* columns of `right` */
    size_t added_count;

    /* Set by lf_joins_build */
    const lf_expr *after; /* the terms of `where` that are tested after this join; or NULL */
    lf_build_side build;
} lf_bound_join;

/* All that this points to lasts as long as the scope that made it. */
typedef struct lf_joins {
    const lf_type *left, *type; /* The fields of the result start with the left ones. */
    lf_bound_join *joins;
    size_t count;
    bool is_left_in_memory; /* so that the ranges of the right keys prune no file */

    /* Set by lf_joins_build. Threads may then share it. */
    bool *used;               /* for each field of the result */
    const lf_expr *before;    /* the terms of `where` that name only the left table; or NULL */
    const lf_expr *condition; /* what is left to test on the table that lf_joins_probe gives */
    const char *mask_name;    /* that of the column which marks the rows of that table */
} lf_joins;

static inline bool lf_join_adds_columns(const lf_bound_join *join)
{
    return join->kind == LF_JOIN_INNER || join->kind == LF_JOIN_LEFT;
}

/* bind.c */

lf_joins *lf_joins_bind(lf_scope *s, const lf_type *left, const lf_join *joins, size_t count);

/* A table of no rows with the `used` fields of `type`; with NULL, all of them. */
lf_array *lf_model_of(lf_scope *s, const lf_type *type, const bool *used);

/* conditions.c */

/* The terms that `and` joins in `condition`, which may be NULL, as a list of pointers. */
lf_bytes *lf_terms_of(lf_scope *s, const lf_expr *condition);

/* Makes *condition, which may be NULL, hold only where `term` does too. */
void lf_add_term(lf_scope *s, const lf_expr **condition, const lf_expr *term);

/* From the first field of `table` that `expr` reads to past the last. It is empty for none. */
lf_range lf_fields_of(lf_scope *s, const lf_expr *expr, const lf_type *table);

/* Shares the terms of `where`, which may be NULL, among the joins. */
void lf_place_condition(lf_scope *s, lf_joins *joins, const lf_expr *where);

/* The rows of `wanted` where `condition` is true. Either may be NULL for all rows. */
lf_node *lf_narrow_rows(lf_scope *s, lf_node *wanted, const lf_expr *condition, lf_array *table);

/* A condition on the left table that all rows of the result meet; or NULL. */
const lf_expr *lf_left_condition(lf_scope *s, const lf_joins *joins);

/* build.c */

/* Makes the build sides, for a caller who reads the `used` fields of the result in the rows where
 * `where` holds. Adds to `used` what the joins and `where` read. */
bool lf_joins_build(lf_scope *s, lf_executor *e, lf_joins *joins, const lf_expr *where, bool *used,
                    uint64_t left_rows);

/* Once the build sides are made, sets used[i] for each field of the result that is read to decide
 * whether a row is kept. */
void lf_mark_probed(lf_scope *s, const lf_joins *joins, bool *used);

/* probe.c */

/* The joined table of some left rows, which hold the left fields that the joins read. Its rows
 * count only where joins->condition holds. Unless a build side has repeated keys, they are the left
 * rows, and nothing is computed yet. */
lf_array *lf_joins_probe(lf_scope *s, lf_executor *e, const lf_joins *joins, lf_array *left);

/* `table` with the column that marks its `wanted` rows, or with NULL all of them. */
lf_array *lf_with_mask(lf_scope *s, const lf_joins *joins, lf_array *table, lf_node *wanted);

/* size.c */

/* Fails unless there is room for the answer of a statement with no step over a joined `table`. */
void lf_require_room_for_rows(lf_scope *s, const lf_executor *e, const lf_statement *statement,
                              lf_array *table);

/* query.c */

/* Binds `statement` to the joined table, and makes the build sides for it. */
bool lf_joins_prepare(lf_scope *s, lf_executor *e, lf_joins *joins, lf_statement *statement,
                      uint64_t left_rows);

/* Gives the statement's answer over no rows, as a partial result on the host. */
lf_array *lf_joins_run_empty(lf_scope *s, lf_context *context, const lf_joins *joins,
                             const lf_statement *statement);

/* lf_statement_run over the joined table. */
lf_array *lf_joins_run(lf_scope *s, lf_executor *e, const lf_joins *joins,
                       const lf_statement *statement, lf_array *left, bool is_partial);
