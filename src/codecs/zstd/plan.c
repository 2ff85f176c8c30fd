/* Plans the kernels that decompress zstd. tables.h explains them. */
#include "codecs/zstd/plan.h"

#include "codecs/zstd/tables.h"
#include "core/inner_scope.h"
#include "cuda/gpu.h"
#include "plan/launch.h"

#define KERNEL(name) "#include \"codecs/zstd/" name ".cuh\"\n"
#define JOBS_A_STAGE (LF_STAGE_BYTES / sizeof(lf_zstd_job))

static void launch_walk(lf_scope *s, lf_plan *plan, const lf_zstd_args *args)
{
    lf_plan_launch_source(s, plan, KERNEL("walk"), (unsigned)lf_div_up(args->job_count, 32), 32,
                          args, sizeof *args);
}

/* The two kernels take long with few warps, so they run side by side where the card can. */
static void launch_streams(lf_scope *s, lf_plan *plan, const lf_zstd_args *args)
{
    const unsigned warps = (unsigned)lf_div_up(args->block_count, LF_ZSTD_BLOCKS_A_WARP);

    if (!warps)
        return;
    lf_plan_launch_source(s, plan, KERNEL("literals"), warps, 32, args, sizeof *args);
    lf_plan_launch_source(s, plan, KERNEL("sequences"), warps, 32, args, sizeof *args);
    lf_plan_overlap(s, plan);
}

/* Sets the jobs' counts. Scratch for the most that they could be would be several times the output.
 * The kernel finds the jobs in pinned memory, since a copy would queue behind other uploads. */
static bool count_parts(lf_scope *s, lf_context *context, lf_zstd_job *jobs, size_t count)
{
    lf_stage *stage = lf_gpu_borrow_stage(s, context->gpu);

    if (!stage)
        return false;
    for (size_t first = 0; lf_ok(s) && first < count; first += JOBS_A_STAGE) {
        const lf_zstd_args args = {(lf_zstd_job *)stage->data,
                                   .job_count = (u32)LF_MIN(count - first, JOBS_A_STAGE)};
        lf_scope inner = lf_scope_inside(s);
        lf_plan *plan = lf_plan_once(&inner, context, stage->stream);

        memcpy(args.jobs, jobs + first, args.job_count * sizeof *jobs);
        launch_walk(&inner, plan, &args);
        if (lf_plan_execute(&inner, lf_plan_seal(&inner, plan), stage->stream))
            memcpy(jobs + first, args.jobs, args.job_count * sizeof *jobs);
        lf_scope_leave(s, &inner, NULL);
    }
    lf_gpu_return_stage(context->gpu, stage);
    return lf_ok(s);
}

typedef struct totals {
    uint64_t frames, checksums, blocks, literals, slots;
} totals;

static totals add_up(const lf_zstd_job *jobs, size_t count)
{
    totals all = {0};

    for (const lf_zstd_job *job = jobs; job < jobs + count; job++) {
        all.frames += job->counts.frames;
        all.checksums += job->counts.checksums;
        all.blocks += job->counts.blocks;
        all.literals += job->counts.literals;
        all.slots += job->counts.slots;
    }
    return all;
}

/* Gives each job its share of the lists, the slots and the literals. Those are the executor's
 * input.
 */
static bool place_parts(lf_scope *s, lf_plan *plan, lf_zstd_job *jobs, const lf_codec_jobs *outputs,
                        totals all)
{
    const uint64_t list_bytes =
        all.blocks * sizeof(lf_zstd_block) + all.frames * sizeof(lf_zstd_frame);
    u64 *slots = lf_plan_scratch(s, plan, all.slots * sizeof *slots + list_bytes + all.literals);
    lf_zstd_block *blocks;
    lf_zstd_frame *frames;
    const u8 *literals;

    if (!slots)
        return false;
    blocks = (lf_zstd_block *)(slots + all.slots);
    frames = (lf_zstd_frame *)(blocks + all.blocks);
    literals = (const u8 *)(frames + all.frames);
    lf_plan_clear(s, plan, blocks, list_bytes);
    for (size_t i = 0; i < outputs->count; i++) {
        const lf_zstd_counts own = jobs[i].counts;
        lf_codec_job *output = lf_codec_job_at(outputs, i);

        jobs[i].blocks = blocks;
        jobs[i].frames = frames;
        output->commands = (u32 *)slots;
        output->from = literals;
        output->from_size = own.literals;
        blocks += own.blocks;
        frames += own.frames;
        slots += own.slots;
        literals += own.literals;
    }
    return lf_ok(s);
}

void lf_zstd_plan(lf_scope *s, lf_plan *plan, lf_codec_jobs *outputs)
{
    const size_t count = outputs->count;
    lf_zstd_job *jobs = lf_scope_alloc(s, count, sizeof *jobs);
    lf_zstd_args args;
    totals all;

    for (size_t i = 0; jobs && i < count; i++) {
        const lf_codec_job *output = lf_codec_job_at(outputs, i);

        jobs[i] = (lf_zstd_job){output->from, output->from_size, output->to_size};
    }
    if (!jobs || !count_parts(s, plan->context, jobs, count))
        return;
    all = add_up(jobs, count);
    if (!lf_require(s, all.blocks <= INT32_MAX, LF_LIMIT,
                    "the zstd data has more blocks than the limit of 2^31") ||
        !place_parts(s, plan, jobs, outputs, all) ||
        !lf_bytes_add(s, outputs->table, jobs, count * sizeof *jobs) ||
        !lf_codec_jobs_upload(s, plan, outputs))
        return;
    args = (lf_zstd_args){.jobs = (lf_zstd_job *)(outputs->args.jobs + count),
                          .outputs = outputs->args.jobs,
                          .frames = jobs->frames,
                          .blocks = jobs->blocks,
                          .job_count = (u32)count,
                          .block_count = (u32)all.blocks};
    launch_walk(s, plan, &args);
    launch_streams(s, plan, &args);
    lf_plan_launch_source(s, plan, KERNEL("resolve"), args.job_count, LF_ZSTD_RESOLVE_THREADS,
                          &args, sizeof args);
    lf_codec_jobs_execute(s, plan, outputs, true);
    if (all.checksums)
        lf_plan_launch_source(s, plan, KERNEL("checksum"), (unsigned)all.frames, 32, &args,
                              sizeof args);
}
