/* Storing the trees of a build side, so that left rows can look them up. */
#include "core/inner_scope.h"
#include "runtime/transfer.h"
#include "sinks/decode/decode.h"
#include "sinks/join/keys.h"

lf_node *lf_device_table(lf_scope *s, lf_executor *e, lf_node *tree)
{
    const lf_array *moved;

    e->memo = NULL;
    if (lf_ok(s) && tree->is.op != &lf_op_plain)
        tree = lf_stored_tree(s, e, tree);
    moved = lf_move_array(s, e->context, lf_make_numbers(s, tree, NULL), e->context->device);
    return moved ? moved->values : NULL;
}

static bool needs_plan(lf_scope *s, const lf_executor *e, const lf_node *tree)
{
    return tree && tree->is.op != &lf_op_plain &&
           lf_executor_context(s, e, tree->is.length, tree->device) == e->context;
}

void lf_device_tables(lf_scope *s, lf_executor *e, lf_node **const *trees, size_t count)
{
    lf_node **planned = lf_scope_alloc(s, count, sizeof(void *));
    lf_scope inner = lf_scope_inside(s);
    lf_plan *plan = lf_plan_once(&inner, e->context, e->stream);

    for (size_t i = 0; lf_ok(&inner) && i < count; i++)
        if (needs_plan(&inner, e, *trees[i]) &&
            lf_executor_charge(&inner, e,
                               lf_ptype_bytes((*trees[i])->is.type, (*trees[i])->is.length)))
            planned[i] = *trees[i];
    lf_plan_input_trees(&inner, plan, planned, count);
    for (size_t i = 0; lf_ok(&inner) && i < count; i++)
        planned[i] = lf_plan_decode_tree(&inner, plan, planned[i]);
    if (lf_plan_seal(&inner, plan) && plan->steps.size)
        lf_plan_execute(&inner, plan, e->stream);
    for (size_t i = 0; lf_ok(&inner) && i < count; i++)
        if (planned[i])
            *trees[i] = lf_scope_own(s, lf_retain(planned[i]));
    lf_scope_close(&inner);
    s->status = lf_ok(s) ? inner.status : s->status;
    for (size_t i = 0; lf_ok(s) && i < count; i++)
        if (*trees[i])
            *trees[i] = lf_device_table(s, e, *trees[i]);
}
