#include "codecs/jobs.h"

#include "plan/launch.h"

#include <stdio.h>
#include <stdlib.h>

static int larger_first(const void *a, const void *b)
{
    const u32 x = ((const lf_codec_job *)a)->from_size, y = ((const lf_codec_job *)b)->from_size;

    return (x < y) - (x > y);
}

bool lf_codec_jobs_list(lf_scope *s, lf_codec_jobs *jobs, const lf_block *blocks, size_t count)
{
    lf_bytes *table = lf_bytes_new(s);

    for (const lf_block *b = blocks; b < blocks + count; b++) {
        const lf_codec_job job = {b->from, b->to, (u32)b->from_size, (u32)b->to_size};

        if (!lf_require(s, LF_MAX(b->from_size, b->to_size) <= INT32_MAX, LF_LIMIT,
                        "a compressed block must be under 2 GiB for the GPU"))
            return false;
        if (b->from_size || b->to_size)
            lf_bytes_add(s, table, &job, sizeof job);
    }
    if (!lf_ok(s) || !table->size)
        return false;
    *jobs = (lf_codec_jobs){table, LF_ITEM_COUNT(*table, lf_codec_job)};
    qsort(table->data, jobs->count, sizeof(lf_codec_job), larger_first);
    return true;
}

/* A job's share of the zeroed scratch, in u32s. */
typedef struct footprint {
    uint64_t starts, all; /* with the strips' ranks, and the parser's state */
} footprint;

static footprint footprint_of(uint64_t to_size)
{
    const uint64_t strips = to_size / LF_STRIP_BYTES + 1, starts = strips * (LF_STRIP_BYTES / 32);

    return (footprint){starts,
                       sizeof(lf_parse_state) / sizeof(u32) + starts + lf_round_up(strips, 8)};
}

static void place_zeroed(lf_scope *s, lf_plan *plan, const lf_codec_jobs *jobs)
{
    uint64_t words = 0;
    u32 *zeroed;

    for (size_t i = 0; i < jobs->count; i++)
        words += footprint_of(lf_codec_job_at(jobs, i)->to_size).all;
    if (!(zeroed = lf_plan_scratch(s, plan, words * sizeof(u32))))
        return;
    lf_plan_clear(s, plan, zeroed, words * sizeof(u32));
    for (size_t i = 0; i < jobs->count; i++) {
        lf_codec_job *job = lf_codec_job_at(jobs, i);
        const footprint f = footprint_of(job->to_size);

        job->state = (lf_parse_state *)zeroed;
        job->starts = (u32 *)(job->state + 1);
        job->strip_ranks = job->starts + f.starts;
        zeroed += f.all;
    }
}

/* Appends the job of each fragment to the table. */
static void list_fragments(lf_scope *s, lf_codec_jobs *jobs)
{
    for (u32 i = 0; i < jobs->count; i++) {
        lf_codec_job *job = lf_codec_job_at(jobs, i);
        const unsigned own = LF_MAX(lf_div_up(job->to_size, LF_FRAGMENT_BYTES), 1);

        job->first_fragment = jobs->fragments;
        jobs->fragments += own;
        for (unsigned k = 0; k < own; k++)
            lf_bytes_add(s, jobs->table, &i, sizeof i);
    }
}

bool lf_codec_jobs_upload(lf_scope *s, lf_plan *plan, lf_codec_jobs *jobs)
{
    const size_t before_fragments = jobs->table->size;
    const char *copy;

    place_zeroed(s, plan, jobs);
    list_fragments(s, jobs);
    if (!(copy = lf_plan_place(s, plan, jobs->table->data, jobs->table->size)))
        return false;
    jobs->args =
        (lf_codec_args){(const lf_codec_job *)copy, (const u32 *)(copy + before_fragments)};
    return lf_ok(s);
}

void lf_codec_jobs_execute(lf_scope *s, lf_plan *plan, const lf_codec_jobs *jobs, bool is_wide)
{
    const unsigned threads = is_wide ? 512 : 128, min_blocks = is_wide ? 2 : 10;
    char source[128];

    snprintf(
        source, sizeof source,
        "constexpr unsigned THREADS = %u, MIN_BLOCKS = %u;\n\n#include \"codecs/execute.cuh\"\n",
        threads, min_blocks);
    lf_plan_launch_source(s, plan, source, jobs->fragments, threads, &jobs->args,
                          sizeof jobs->args);
}
