#include "sinks/query/query.h"

#include "runtime/transfer.h"
#include "sinks/decode/decode.h"

/* A condition of more operations than this is costly, whatever they are. */
#define MOST_CHEAP_OPERATIONS 128

lf_statement *lf_statement_new(lf_scope *s, const char *select, const lf_query_options *options)
{
    lf_statement *statement = lf_scope_alloc(s, 1, sizeof *statement);
    lf_query_options given;

    if (!lf_read_options(s, options, &given, sizeof given) || !lf_ok(s))
        return NULL;
    statement->select = lf_select_parse(
        s, &(lf_clauses){select, given.where, given.group_by, given.having, given.order_by});
    statement->offset = given.offset;
    statement->limit = given.has_limit ? given.limit : LF_NO_LIMIT;
    statement->is_partial = given.partial;
    for (size_t i = 0; lf_ok(s) && i < 4; i++) {
        const char *text =
            (const char *[]){select, given.group_by, given.having, given.order_by}[i];

        statement->signature =
            lf_hash(statement->signature + 1, text ? text : "", text ? strlen(text) : 0);
    }
    (void)lf_require(s, given.has_limit || !given.limit, LF_INVALID,
                     "options: `limit` counts only with `has_limit`");
    return lf_ok(s) ? statement : NULL;
}

bool lf_statement_bind(lf_scope *s, lf_statement *statement, const lf_type *table)
{
    if (!lf_ok(s))
        return false;
    statement->bound = lf_select_bind(s, &statement->select, table);
    statement->table = table;
    return lf_ok(s);
}

void lf_mark_columns(lf_scope *s, const lf_expr *expr, const lf_type *table, bool *used)
{
    if (expr && lf_ok(s))
        lf_expr_columns(s, expr, table, used);
}

bool *lf_statement_columns(lf_scope *s, const lf_statement *statement)
{
    const lf_type *table = statement->table;
    const lf_group_step *step = &statement->bound.steps[0];
    const lf_result_rows *rows = &statement->bound.output;
    bool *used = lf_scope_alloc(s, table->field_count, sizeof *used);

    for (size_t i = 0; i < step->key_count; i++)
        lf_mark_columns(s, step->keys[i], table, used);
    for (size_t i = 0; i < step->call_count; i++)
        lf_mark_columns(s, step->calls[i].argument, table, used);
    for (size_t i = 0; !statement->bound.step_count && i < rows->item_count; i++)
        lf_mark_columns(s, rows->items[i].expr, table, used);
    for (size_t i = 0; !statement->bound.step_count && i < rows->order_count; i++)
        lf_mark_columns(s, rows->order[i].expr, table, used);
    return lf_ok(s) ? used : NULL;
}

/* Whether a row of `tree` takes long, as when it compares strings. One chunk stands for all. The
 * lookups of joins do not count, since each pass needs them for the right columns anyway. */
static bool is_costly(lf_scope *s, const lf_node *tree, lf_map *seen, size_t *operations)
{
    const size_t inputs = tree->is.op == &lf_op_concat ? 1 : tree->is.input_count;
    lf_map_value *visits = lf_map_at(s, seen, tree, 0);
    bool costly;

    if (!visits || visits->number++)
        return false;
    *operations += !tree->is.is_transient;
    costly = tree->is.op->divergent || *operations > MOST_CHEAP_OPERATIONS;
    for (size_t i = 0; !costly && i < inputs; i++)
        costly = is_costly(s, tree->is.children[i], seen, operations);
    return costly;
}

/* Grouping and wide jobs take several passes, so a costly condition is better computed once. */
static lf_node *wanted_rows(lf_scope *s, lf_executor *e, const lf_group_step *step, lf_array *table)
{
    lf_node *wanted = step->condition ? lf_expr_truth(s, step->condition, table) : NULL;
    bool is_one_pass = step->key_count == 0 && step->call_count <= LF_MOST_NARROW_COLUMNS;
    bool is_stored;
    lf_map seen = {0};

    for (size_t i = 0; i < step->call_count; i++)
        is_one_pass = is_one_pass && step->calls[i].kind <= LF_CALL_MEAN;
    is_stored = e && wanted && !is_one_pass && is_costly(s, wanted, &seen, &(size_t){0});
    lf_map_free(&seen);
    if (!is_stored)
        return wanted;
    e->memo = NULL;
    return lf_stored_tree(s, e, lf_expr_condition(s, step->condition, table));
}

/* Aggregates that take the same values get the same arrays, so that they can share terms. */
static lf_group_aggregate *aggregates_of(lf_scope *s, const lf_group_step *step, lf_array *table,
                                         lf_node *wanted)
{
    lf_group_aggregate *aggregates = lf_scope_alloc(s, step->call_count, sizeof *aggregates);
    lf_map firsts = {0};

    for (size_t i = 0; lf_ok(s) && i < step->call_count; i++) {
        const lf_aggregate_call *call = &step->calls[i];
        lf_map_value *first = lf_map_at(s, &firsts, call->argument, lf_returns_a_value(call->kind));
        lf_group_aggregate *own = &aggregates[i];

        if (first && first->pointer) {
            *own = *(const lf_group_aggregate *)first->pointer;
        } else if (first && call->argument) {
            first->pointer = own;
            own->input.values = lf_expr_argument(s, call, table, wanted, &own->type);
        }
        own->call = *call;
    }
    lf_map_free(&firsts);
    return aggregates;
}

/* `e` may be NULL for a step that is only planned. */
static lf_grouping grouping_of(lf_scope *s, lf_executor *e, const lf_group_step *step,
                               lf_array *table)
{
    lf_group_key *keys = lf_scope_alloc(s, step->key_count, sizeof *keys);
    lf_node *wanted = lf_ok(s) ? wanted_rows(s, e, step, table) : NULL;
    const lf_group_aggregate *aggregates;

    for (size_t i = 0; lf_ok(s) && i < step->key_count; i++)
        keys[i].values = lf_expr_key(s, step->keys[i], table, wanted);
    aggregates = aggregates_of(s, step, table, wanted);
    if (!lf_ok(s))
        return (lf_grouping){0};
    return (lf_grouping){table->length,   wanted,     keys,
                         step->key_count, aggregates, step->call_count};
}

/* The result of a step. */
static lf_array *table_of(lf_scope *s, lf_executor *e, const lf_grouping *grouping)
{
    const size_t keys = grouping->key_count, count = keys + grouping->aggregate_count;
    const char **names = lf_scope_alloc(s, count, sizeof(void *));
    lf_array **columns = lf_scope_alloc(s, count, sizeof(void *));
    const lf_grouped grouped = lf_group_rows(s, e, grouping);

    for (size_t i = 0; lf_ok(s) && i < count; i++) {
        names[i] = lf_step_column(s, i);
        columns[i] = i < keys ? grouped.keys[i] : grouped.aggregates[i - keys].values;
    }
    return lf_make_struct(s, names, columns, count, grouped.rows, NULL);
}

static lf_context *context_for(lf_scope *s, const lf_executor *e, const lf_array *table)
{
    return lf_ok(s) ? lf_executor_context(s, e, table->length, table->device) : NULL;
}

/* The answer, from the result of the first step. */
static lf_array *answer_of(lf_scope *s, lf_executor *e, const lf_statement *statement,
                           lf_array *groups)
{
    e->memo = NULL;
    if (statement->bound.step_count > 1 && (e->context = context_for(s, e, groups))) {
        const lf_grouping again = grouping_of(s, e, &statement->bound.steps[1], groups);

        groups = table_of(s, e, &again);
    }
    return lf_project(s, context_for(s, e, groups), &statement->bound.output, groups,
                      statement->offset, lf_statement_reach(statement), NULL, e->stream);
}

/* The answer, or a partial result, from the grouping that is the first step. */
static lf_array *result_of(lf_scope *s, lf_executor *e, const lf_statement *statement,
                           const lf_grouping *grouping)
{
    lf_grouped grouped;
    lf_array *states;

    if (!grouping->is_partial)
        return answer_of(s, e, statement, table_of(s, e, grouping));
    grouped = lf_group_rows(s, e, grouping);
    states = lf_pack_states(s, statement, &grouped);
    return lf_decode_now(s, context_for(s, e, states), states, e->stream);
}

/* Runs a statement that does not group. Its partial result is all the rows that may be in the
 * answer. */
static lf_array *rows_of(lf_scope *s, const lf_executor *e, const lf_statement *statement,
                         const lf_result_rows *rows, lf_array *table, bool is_partial)
{
    const uint64_t end = lf_statement_reach(statement);

    return is_partial
               ? lf_choose_rows(s, e->context, rows, table, 0, end, e->stream)
               : lf_project(s, e->context, rows, table, statement->offset, end, e->memo, e->stream);
}

lf_array *lf_statement_run(lf_scope *s, lf_executor *e, const lf_statement *statement,
                           lf_array *table, bool is_partial)
{
    lf_grouping grouping;
    lf_array *totals;

    if (!lf_ok(s))
        return NULL;
    if (statement->bound.step_count == 0)
        return rows_of(s, e, statement, &statement->bound.output, table, is_partial);
    grouping = grouping_of(s, e, &statement->bound.steps[0], table);
    grouping.is_partial = is_partial;
    if (!lf_can_fold(&grouping) || (is_partial && !lf_is_plain(statement)))
        return result_of(s, e, statement, &grouping);
    totals = lf_totals_now(s, e, statement, &grouping);
    return lf_is_plain(statement) ? totals : answer_of(s, e, statement, totals);
}

lf_array *lf_statement_merge(lf_scope *s, lf_executor *e, const lf_statement *statement,
                             lf_array *partials, bool is_partial)
{
    lf_result_rows rows;
    lf_grouping grouping;

    if (!lf_ok(s))
        return NULL;
    if (lf_is_plain(statement) && lf_holds_totals(statement, partials))
        return lf_merge_totals(s, e->context, statement, partials, is_partial);
    if (partials->length <= LF_FEW_ROWS)
        partials = lf_move_array(s, e->context, partials, LF_HOST);
    if (!(e->context = context_for(s, e, partials)))
        return NULL;
    partials = lf_move_array(s, e->context, partials, e->context->device);
    rows = statement->bound.output;
    rows.condition = NULL;
    if (!partials || statement->bound.step_count == 0)
        return rows_of(s, e, statement, &rows, partials, is_partial);
    grouping = lf_unpack_states(s, statement, partials);
    grouping.is_partial = is_partial;
    return result_of(s, e, statement, &grouping);
}

lf_status lf_prepare_query(lf_context *context, lf_array *table, const char *select,
                           const lf_query_options *options, lf_plan **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_statement *statement = lf_statement_new(&s, select, options);
    lf_plan *plan = lf_plan_new(&s, context);
    lf_grouping grouping = {0};

    if (lf_given(&s, table) && lf_statement_bind(&s, statement, table->type) &&
        lf_is_plain(statement)) {
        grouping = grouping_of(&s, NULL, &statement->bound.steps[0], table);
        grouping.is_partial = statement->is_partial;
    }
    if (lf_require(&s, lf_can_fold(&grouping), LF_UNSUPPORTED,
                   "a plan takes only a list of sum, count, mean, and min and max of fixed-width "
                   "values, with a condition; lf_query runs other queries"))
        lf_plan_add_result(&s, plan, lf_plan_totals(&s, plan, statement, &grouping));
    return lf_scope_return(&s, lf_plan_seal(&s, plan), out);
}

lf_status lf_query(lf_context *context, lf_array *table, const char *select,
                   const lf_query_options *options, lf_stream stream, lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_statement *statement = lf_statement_new(&s, select, options);
    lf_array *result = NULL;

    if (lf_given(&s, table) && lf_statement_bind(&s, statement, table->type))
        result = lf_statement_run(&s, lf_executor_new(&s, context, &table->memo, stream), statement,
                                  table, statement->is_partial);
    if (lf_ok(&s))
        result = lf_move_array(&s, context, result, context->device);
    return lf_scope_return(&s, result, out);
}

/* Totals need no names of columns. The partial result of a statement with no step has its own. */
static void bind_to_partials(lf_scope *s, lf_statement *statement, const lf_array *partials)
{
    const lf_type *source = lf_source_of_states(s, statement, partials);
    const bool holds_totals = lf_holds_totals(statement, partials);

    statement->select.rows.condition = NULL;
    if (lf_require(s, source || !statement->select.key_count, LF_INVALID,
                   "the table does not hold partial results of this query"))
        lf_statement_bind(s, statement, source ? source : partials->type);
    if (s->status == LF_NOT_FOUND && !source)
        lf_scope_locate(s, "the table does not hold partial results of this query");
    (void)lf_require(
        s, source || statement->bound.step_count == 0 || (holds_totals && lf_is_plain(statement)),
        LF_INVALID, "the table does not hold partial results of this query");
}

lf_status lf_query_merge(lf_context *context, lf_array *partials, const char *select,
                         const lf_query_options *options, lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_statement *statement = lf_statement_new(&s, select, options);
    lf_array *result = NULL;

    if (lf_given(&s, partials))
        bind_to_partials(&s, statement, partials);
    if (lf_ok(&s))
        result = lf_statement_merge(&s, lf_executor_new(&s, context, NULL, NULL), statement,
                                    partials, statement->is_partial);
    return lf_scope_return(&s, lf_move_array(&s, context, result, LF_HOST), out);
}
