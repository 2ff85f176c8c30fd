/* Launches the steps of merge.cuh. */
#include "plan/launch.h"
#include "runtime/transfer.h"
#include "sinks/ordered/ordered.h"
#include "sinks/sort/strings.h"

#define THREADS 128
#define MERGE_SHARE 8

static void launch(lf_scope *s, lf_plan *plan, lf_merge_args args, enum lf_merge_step step,
                   void *out)
{
    args.step = step;
    args.out = out;
    args.share = step == LF_MERGE_RUNS ? MERGE_SHARE : 1;
    lf_plan_launch_source(s, plan, "#include \"sinks/sort/merge.cuh\"\n",
                          (unsigned)lf_div_up(args.strings.count, args.share * THREADS), THREADS,
                          &args, sizeof args);
}

void lf_write_prefixes_gpu(lf_scope *s, lf_context *context, lf_plain_strings strings,
                           u64 *prefixes, lf_stream stream)
{
    lf_plan *plan = lf_plan_once(s, context, stream);

    launch(s, plan, (lf_merge_args){strings}, LF_MERGE_PREFIXES, prefixes);
    lf_plan_execute(s, lf_plan_seal(s, plan), stream);
}

uint64_t lf_write_ranks_gpu(lf_scope *s, lf_context *context, lf_plain_strings strings, u32 *ranks,
                            lf_stream stream)
{
    lf_plan *plan = lf_plan_once(s, context, stream);
    void *sorted = lf_plan_scratch(s, plan, strings.count * LF_STRING_ITEM_SIZE);
    void *spare = lf_plan_scratch(s, plan, strings.count * LF_STRING_ITEM_SIZE);
    lf_merge_args args = {strings};
    u32 highest = 0;

    launch(s, plan, args, LF_MERGE_ITEMS, sorted);
    for (args.run = 1; args.run < strings.count; args.run *= 2) {
        args.in = sorted;
        launch(s, plan, args, LF_MERGE_RUNS, spare);
        sorted = spare;
        spare = (void *)args.in;
    }
    args.in = sorted;
    args.ranks = spare;
    launch(s, plan, args, LF_MERGE_CHANGES, spare);
    lf_plan_prefix_sum(s, plan, lf_node_over(s, plan, LF_U32, spare, strings.count), false, spare);
    launch(s, plan, args, LF_MERGE_RANKS, ranks);
    if (lf_plan_execute(s, lf_plan_seal(s, plan), stream))
        lf_copy_to_host(s, context, &highest, args.ranks + strings.count - 1, sizeof highest);
    return (uint64_t)highest + 1;
}
