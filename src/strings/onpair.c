/* Expands chunks of OnPair on a GPU, with two fixed kernels: one pads their tokens, and one turns
 * codes into bytes.
 *
 * Both read the stored parts where they lie, packed or not. So codes need no scratch, and the host
 * builds no tree for a chunk. */
#include "strings/onpair.h"

#include "cuda/gpu.h"
#include "strings/text.h"

#define PAD_THREADS 512
#define MOST_BATCHES 16 /* of lf_fill, which a warp takes as one */

/* A chunk's tokens take some 50 KB, and come into the L1 cache anew for each job. So jobs are as
 * long as they can be while all multiprocessors get some. */
static uint64_t job_rows(const lf_gpu *gpu, const lf_fill *fill)
{
    const uint64_t least = LF_ONPAIR_THREADS / 32 * fill->batch;
    const uint64_t batches = fill->offsets.count / least / (2 * (uint64_t)gpu->multiprocessors);

    return least * LF_MIN(LF_MAX(batches, 1), MOST_BATCHES);
}

void lf_add_onpair_jobs(lf_scope *s, lf_plan *plan, lf_bytes *jobs, const lf_array *chunk,
                        uint64_t row, const lf_fill *fill)
{
    const uint64_t token_count = chunk->children[LF_TOKENS]->length;
    const uint64_t most = job_rows(plan->context->gpu, fill);
    lf_onpair_job job = {.chunk_row = row};
    lf_node *parts[LF_STORED_PARTS];

    lf_list_stored_parts(chunk, parts);
    job.text = lf_stored_text_of(parts, token_count);
    if (!lf_require(s, job.text.code_count <= LF_MOST_STORED_ROWS, LF_LIMIT,
                    "a chunk has more codes than the limit of 2^32 - 2^16 on a GPU"))
        return;
    lf_plan_stored_text(s, plan, parts, &job.text);
    if (!(job.tokens = lf_plan_scratch(s, plan, (token_count + 1) * (LF_TEXT_ONPAIR + 1))))
        return;
    job.last_bytes = (u8 *)job.tokens + (token_count + 1) * LF_TEXT_ONPAIR;
    for (; lf_ok(s) && job.first_row < chunk->length; job.first_row += job.rows) {
        job.rows = LF_MIN(chunk->length - job.first_row, most);
        lf_bytes_add(s, jobs, &job, sizeof job);
    }
}

void lf_plan_onpair_jobs(lf_scope *s, lf_plan *plan, const lf_bytes *lists, size_t count,
                         const lf_fill *fill)
{
    lf_bytes *jobs = lf_bytes_new(s);
    lf_onpair_args args = {.fill = *fill};
    unsigned blocks;

    for (size_t i = 0; lf_ok(s) && i < count; i++)
        if (lists[i].size)
            lf_bytes_add(s, jobs, lists[i].data, lists[i].size);
    if (!lf_ok(s) || !jobs->size)
        return;
    blocks = (unsigned)LF_ITEM_COUNT(*jobs, lf_onpair_job);
    args.jobs = lf_plan_place(s, plan, jobs->data, jobs->size);
    lf_plan_launch_source(s, plan, "#include \"strings/onpair_tokens.cuh\"\n", blocks, PAD_THREADS,
                          &args, sizeof args);
    lf_plan_launch_source(s, plan, "#include \"strings/onpair.cuh\"\n", blocks, LF_ONPAIR_THREADS,
                          &args, sizeof args);
}
