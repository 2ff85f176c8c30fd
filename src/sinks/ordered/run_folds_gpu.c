/* Launches the kernels that fold the values of runs: run_folds.cuh and join_segments.cuh. */
#include "cuda/gpu.h"
#include "plan/launch.h"
#include "sinks/ordered/ordered.h"

#include <stdio.h>

#define THREADS 128
#define JOIN_THREADS 128
#define SHARE_BYTES 128 /* of sums, that a thread may close at once */
#define MOST_SHARE 16
#define MOST_PART_ROWS 1024                /* Longer ones slow the writes of short runs. */
#define LEAST_PARTS_PER_MULTIPROCESSOR 256 /* several times the warps that it holds */

typedef struct layout {
    lf_sink sink;
    lf_run_fold_args args;
    unsigned share;
} layout;

static uint64_t adjust(const lf_sink *sink, const lf_program *program, lf_policy *policy)
{
    const layout *l = (const layout *)sink;

    *policy = lf_policy_for_stage(program, *policy, l->share);
    policy->threads = THREADS;
    return THREADS / 32 * l->args.part_rows;
}

/* Whether the values are a cast that C++ does alike, so that they can be staged before it. */
static bool is_widened(const lf_node *values)
{
    const lf_ptype to = values->is.type;
    const lf_ptype from = values->is.op == &lf_op_cast ? values->is.children[0]->is.type : to;

    return (from == LF_F32 && to == LF_F64) ||
           (lf_is_word(from) && lf_is_integer(to) && lf_ptype_size(from) < lf_ptype_size(to));
}

lf_node *lf_run_fold_input(const lf_folded_column *column)
{
    return is_widened(column->values) ? column->values->is.children[0] : column->values;
}

void lf_spell_run_fold(char *name, size_t size, const lf_folded_column *column)
{
    const char *fold = column->fold->name;

    if (is_widened(column->values))
        snprintf(name, size, "%s, %s", fold, lf_ptype_name(lf_run_fold_input(column)->is.type));
    else
        snprintf(name, size, "%s, %s::Value", fold, fold);
}

static uint64_t part_rows(const lf_gpu *gpu, uint64_t rows, unsigned share)
{
    const uint64_t parts = (uint64_t)LEAST_PARTS_PER_MULTIPROCESSOR * gpu->multiprocessors;
    uint64_t each = MOST_PART_ROWS;

    while (each > 32 * share && rows / each < parts)
        each /= 2;
    return each;
}

void lf_add_segments(lf_scope *s, lf_plan *plan, const lf_folded_column *column, uint64_t count,
                     lf_run_fold_args *args)
{
    const size_t sum_size = column->fold->sum_size;

    args->target = column->target;
    args->segment_count = count;
    args->segments = lf_plan_scratch(
        s, plan, count * (2 * sizeof(u64) + lf_round_up(2 * sum_size, sizeof(u64))));
}

void lf_launch_join_segments(lf_scope *s, lf_plan *plan, const lf_run_fold *fold,
                             const lf_run_fold_args *args)
{
    char source[256];

    snprintf(source, sizeof source,
             "#include \"sinks/ordered/join_segments.cuh\"\n\n"
             "extern \"C\" __global__ void lf_kernel(u8 *faults, lf_run_fold_args args)\n"
             "{\n    join_segments<%s>(faults, args);\n}\n",
             fold->name);
    lf_plan_launch_source(s, plan, source, (unsigned)lf_div_up(args->segment_count, JOIN_THREADS),
                          JOIN_THREADS, args, sizeof *args);
    lf_plan_overlap(s, plan);
}

void lf_launch_run_fold(lf_scope *s, lf_plan *plan, const lf_folded_column *column,
                        lf_run_fold_args args)
{
    lf_node *staged = lf_run_fold_input(column);
    layout l = {.args = args, .share = LF_MIN(SHARE_BYTES / column->fold->sum_size, MOST_SHARE)};
    lf_pass *pass = lf_pass_new(s, plan);
    char fold[64], name[128];
    bool needs_tables;

    lf_pass_add(s, pass, &staged, 1, (lf_span){0});
    if (!lf_ok(s))
        return;
    needs_tables = plan->stores.size;
    l.args.part_rows = part_rows(plan->context->gpu, pass->rows, l.share);
    lf_add_segments(s, plan, column, lf_pass_number(s, pass, THREADS / 32 * l.args.part_rows),
                    &l.args);
    lf_spell_run_fold(fold, sizeof fold, column);
    snprintf(name, sizeof name, "FoldRuns<%s, %u>", fold, l.share);
    l.sink =
        (lf_sink){"sinks/ordered/run_folds.cuh", name, &l.args, sizeof l.args, .adjust = adjust};
    lf_plan_launch(s, pass, &l.sink);
    if (!needs_tables) /* The compiler may move the loads of a table above the wait for it. */
        lf_plan_overlap(s, plan);
    lf_launch_join_segments(s, plan, column->fold, &l.args);
}
