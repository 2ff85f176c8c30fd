#include "sinks/ordered/ordered.h"

void lf_plan_ordered(lf_scope *s, lf_plan *plan, const lf_ordered *job)
{
    if (!lf_ok(s))
        return;
    for (size_t i = 0; i < job->column_count; i++)
        lf_plan_keep(s, plan, job->columns[i]);
    if (job->columns[0]->is.length == 0)
        lf_plan_clear(s, plan, job->count, job->count ? sizeof *job->count : 0);
    else if (plan->context->gpu)
        lf_launch_ordered(s, plan, job);
    else
        lf_sweep_ordered(s, plan, job);
}

void lf_plan_prefix_sum(lf_scope *s, lf_plan *plan, lf_node *tree, bool exclusive, void *target)
{
    if (lf_ok(s))
        lf_plan_ordered(s, plan,
                        &(lf_ordered){.column_count = 1,
                                      .columns = {tree},
                                      .targets = {target},
                                      .fold = lf_fold_named("sum", lf_ptype_name(tree->is.type)),
                                      .is_exclusive = exclusive,
                                      .capacity = tree->is.length});
}
