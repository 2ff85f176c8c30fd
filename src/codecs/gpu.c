/* Plans the kernels that decompress Snappy and LZ4. commands.h explains them. */
#include "codecs/gpu.h"

#include "codecs/jobs.h"
#include "codecs/zstd/plan.h"
#include "plan/launch.h"

#include <stdio.h>

typedef struct parser {
    const char *header, *syntax;
    unsigned threads, min_blocks, chunk, team;
    bool crosses_fragments;
} parser;

static const parser parsers[LF_CODEC_COUNT] = {
    [LF_CODEC_SNAPPY] = {"codecs/snappy.cuh", "Snappy", 256, 4, 60, 4, false},
    [LF_CODEC_LZ4] = {"codecs/lz4.cuh", "Lz4", 256, 4, 60, 4, true},
};

bool lf_codec_runs_on_gpu(lf_codec codec)
{
    return codec == LF_CODEC_ZSTD || parsers[codec].header;
}

/* There is at most one for every two bytes of input. */
static void place_commands(lf_scope *s, lf_plan *plan, const lf_codec_jobs *jobs)
{
    uint64_t count = 0;
    u32 *commands;

    for (size_t i = 0; i < jobs->count; i++)
        count += lf_codec_job_at(jobs, i)->from_size / 2;
    commands = lf_plan_scratch(s, plan, count * sizeof *commands);
    for (size_t i = 0; commands && i < jobs->count; i++) {
        lf_codec_job_at(jobs, i)->commands = commands;
        commands += lf_codec_job_at(jobs, i)->from_size / 2;
    }
}

static void plan_parsed(lf_scope *s, lf_plan *plan, const parser *p, lf_codec_jobs *jobs)
{
    char source[256];

    place_commands(s, plan, jobs);
    if (!lf_codec_jobs_upload(s, plan, jobs))
        return;
    snprintf(source, sizeof source,
             "#include \"%s\"\n\nusing Syntax = %s;\n"
             "constexpr unsigned THREADS = %u, MIN_BLOCKS = %u, CHUNK = %u, TEAM = %u;\n\n"
             "#include \"codecs/parse.cuh\"\n",
             p->header, p->syntax, p->threads, p->min_blocks, p->chunk, p->team);
    lf_plan_launch_source(s, plan, source, jobs->fragments, p->threads, &jobs->args,
                          sizeof jobs->args);
    lf_codec_jobs_execute(s, plan, jobs, p->crosses_fragments);
}

void lf_plan_decompress_on_gpu(lf_scope *s, lf_plan *plan, lf_codec codec, const lf_block *blocks,
                               size_t count)
{
    lf_codec_jobs jobs;

    if (!lf_require(s, lf_codec_runs_on_gpu(codec), LF_UNSUPPORTED, "no kernel decompresses %s",
                    lf_codec_name(codec)) ||
        !lf_codec_jobs_list(s, &jobs, blocks, count))
        return;
    if (codec == LF_CODEC_ZSTD)
        lf_zstd_plan(s, plan, &jobs);
    else
        plan_parsed(s, plan, &parsers[codec], &jobs);
}
