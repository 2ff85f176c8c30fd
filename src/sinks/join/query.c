#include "sinks/join/join.h"

#include "runtime/transfer.h"

bool lf_joins_prepare(lf_scope *s, lf_executor *e, lf_joins *joins, lf_statement *statement,
                      uint64_t left_rows)
{
    lf_bound_select *bound;

    if (!lf_ok(s) || !lf_statement_bind(s, statement, joins->type) ||
        !lf_joins_build(s, e, joins, statement->select.rows.condition,
                        lf_statement_columns(s, statement), left_rows))
        return false;
    bound = &statement->bound;
    *(bound->step_count ? &bound->steps[0].condition : &bound->output.condition) = joins->condition;
    return true;
}

lf_array *lf_joins_run_empty(lf_scope *s, lf_context *context, const lf_joins *joins,
                             const lf_statement *statement)
{
    lf_array *model = lf_model_of(s, joins->type, joins->used);

    return lf_statement_run(s, lf_executor_new(s, lf_host_context(s, context), NULL, NULL),
                            statement, lf_with_mask(s, joins, model, NULL), true);
}

lf_array *lf_joins_run(lf_scope *s, lf_executor *e, const lf_joins *joins,
                       const lf_statement *statement, lf_array *left, bool is_partial)
{
    lf_array *table = lf_ok(s) ? lf_joins_probe(s, e, joins, left) : NULL;

    if (table && statement->bound.step_count == 0)
        lf_require_room_for_rows(s, e, statement, table);
    return lf_statement_run(s, e, statement, table, is_partial);
}

lf_status lf_join_query(lf_context *context, lf_array *left, const lf_join *joins, size_t count,
                        const char *select, const lf_query_options *options, lf_stream stream,
                        lf_array **out, lf_error *err)
{
    lf_scope s = lf_scope_open(err);
    lf_statement *statement = lf_statement_new(&s, select, options);
    lf_joins *all = lf_given(&s, left) ? lf_joins_bind(&s, left->type, joins, count) : NULL;
    lf_executor *e = lf_executor_new(&s, context, NULL, stream);
    lf_array *result = NULL;

    if (all)
        all->is_left_in_memory = true;
    if (e && lf_joins_prepare(&s, e, all, statement, left->length)) {
        e->memo = &left->memo;
        e->holder = "the joins and the groups";
        result = lf_joins_run(&s, e, all, statement, lf_used_columns(&s, left, all->used),
                              statement->is_partial);
    }
    if (lf_ok(&s))
        result = lf_move_array(&s, context, result, context->device);
    return lf_scope_return(&s, result, out);
}
