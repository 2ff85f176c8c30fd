#include "sinks/ordered/ordered.h"

#include "rewrite/guard.h"

/* Rows that are masked out or past the input's count may be computed, but raise nothing. */
static void guard(lf_scope *s, lf_ordered *job)
{
    const uint64_t rows = job->columns[0]->is.length;
    lf_node *live = job->input_count ? lf_node_below(s, job->input_count, rows) : NULL;

    if (live)
        lf_guard_faults(s, &job->mask, 1, live);
    for (size_t i = 0; i < job->folded_count; i++)
        lf_guard_faults(s, &job->folded[i].values, 1, live);
    if (live || job->mask)
        lf_guard_faults(s, job->columns, job->column_count, lf_validity_and(s, live, job->mask));
}

void lf_plan_ordered(lf_scope *s, lf_plan *plan, const lf_ordered *given)
{
    lf_ordered job = *given;

    if (lf_ok(s))
        guard(s, &job);
    for (size_t i = 0; i < job.column_count; i++)
        lf_plan_keep(s, plan, job.columns[i]);
    for (size_t i = 0; i < job.folded_count; i++)
        lf_plan_keep(s, plan, job.folded[i].values);
    if (!lf_ok(s))
        return;
    if (!job.capacity)
        job.folded_count = 0;
    if (job.columns[0]->is.length == 0)
        lf_plan_clear(s, plan, job.count, job.count ? sizeof *job.count : 0);
    else if (plan->context->gpu)
        lf_launch_ordered(s, plan, &job);
    else
        lf_ordered_on_cpu(s, plan, &job);
}

void lf_plan_prefix_sum(lf_scope *s, lf_plan *plan, lf_node *tree, bool exclusive, void *target)
{
    if (lf_ok(s))
        lf_plan_ordered(
            s, plan,
            &(lf_ordered){.column_count = 1,
                          .columns = {tree},
                          .targets = {target},
                          .fold = lf_run_fold_named("sum", lf_ptype_name(tree->is.type)),
                          .is_exclusive = exclusive,
                          .capacity = tree->is.length});
}
