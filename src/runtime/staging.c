/* Copies through pinned memory. */
#include "cuda/gpu.h"
#include "runtime/transfer.h"

#include <string.h>

typedef struct copy {
    lf_gpu *gpu;
    char *to;
    uint64_t bytes;
    lf_fill_fn *fill; /* NULL toward the host, where `arg` is the source */
    void *arg;
    lf_stage *(*stages)[2]; /* of each worker, borrowed on first use */
} copy;

/* A thread fills one stage while its other is on the bus. */
static void copy_window(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const copy *job = arg;
    const uint64_t offset = index * LF_STAGE_BYTES;
    const size_t size = LF_MIN(job->bytes - offset, LF_STAGE_BYTES);
    lf_stage **own = job->stages[worker], *stage = own[0];

    if (stage)
        lf_gpu_wait(s, job->gpu, stage->stream);
    else if (!(own[0] = stage = lf_gpu_borrow_stage(s, job->gpu)))
        return;
    if (job->fill) {
        own[0] = own[1];
        own[1] = stage;
    }
    if (job->fill && lf_ok(s))
        job->fill(s, job->arg, offset, size, stage->data);
    if (!lf_gpu_enter(s, job->gpu))
        return;
    if (job->fill)
        (void)lf_cu(s, cuMemcpyHtoDAsync, job->to + offset, stage->data, size, stage->stream);
    else if (lf_cu(s, cuMemcpyDtoHAsync, stage->data, (char *)job->arg + offset, size,
                   stage->stream) &&
             lf_gpu_wait(s, job->gpu, stage->stream))
        memcpy(job->to + offset, stage->data, size);
    lf_gpu_leave();
}

/* Even after a failure, the stage's copy must end before its memory goes. */
static void finish_stage(lf_scope *s, lf_gpu *gpu, lf_stage *stage)
{
    lf_scope aside = lf_scope_open(NULL);

    lf_gpu_wait(lf_ok(s) ? s : &aside, gpu, stage->stream);
    lf_gpu_return_stage(gpu, stage);
}

bool lf_send(lf_scope *s, lf_context *context, void *to, uint64_t bytes, lf_fill_fn *fill,
             void *arg)
{
    const size_t windows = lf_div_up(bytes, LF_STAGE_BYTES);
    const size_t workers = LF_MIN(lf_threads_count(context->threads), windows);
    copy job = {context->gpu, to, bytes, fill, arg, lf_scope_alloc(s, workers, sizeof *job.stages)};

    lf_parallel_for(s, context->threads, windows, copy_window, &job);
    for (size_t i = 0; job.stages && i < 2 * workers; i++)
        if (job.stages[i / 2][i % 2])
            finish_stage(s, job.gpu, job.stages[i / 2][i % 2]);
    return lf_ok(s);
}

static void fill_from_memory(lf_scope *s, void *from, uint64_t offset, size_t size, char *to)
{
    memcpy(to, (const char *)from + offset, size);
}

bool lf_copy_to_gpu(lf_scope *s, lf_context *context, void *to, const void *from, uint64_t bytes)
{
    return lf_send(s, context, to, bytes, fill_from_memory, (void *)from);
}

bool lf_copy_to_host(lf_scope *s, lf_context *context, void *to, const void *from, uint64_t bytes)
{
    return lf_send(s, context, to, bytes, NULL, (void *)from);
}
