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
} copy;

/* While one thread waits for the bus, the others fill or drain their stages. */
static void copy_window(lf_scope *s, void *arg, size_t index, size_t worker)
{
    const copy *job = arg;
    const uint64_t offset = index * LF_STAGE_BYTES;
    const size_t size = LF_MIN(job->bytes - offset, LF_STAGE_BYTES);
    lf_stage *stage = lf_gpu_borrow_stage(s, job->gpu);

    if (!stage)
        return;
    if (job->fill)
        job->fill(s, job->arg, offset, size, stage->data);
    if (lf_gpu_enter(s, job->gpu)) {
        if (job->fill
                ? lf_cu(s, cuMemcpyHtoDAsync, job->to + offset, stage->data, size, stage->stream)
                : lf_cu(s, cuMemcpyDtoHAsync, stage->data, (char *)job->arg + offset, size,
                        stage->stream))
            lf_gpu_wait(s, job->gpu, stage->stream);
        lf_gpu_leave();
    }
    if (!job->fill && lf_ok(s))
        memcpy(job->to + offset, stage->data, size);
    lf_gpu_return_stage(job->gpu, stage);
}

bool lf_send(lf_scope *s, lf_context *context, void *to, uint64_t bytes, lf_fill_fn *fill,
             void *arg)
{
    copy job = {context->gpu, to, bytes, fill, arg};

    return lf_parallel_for(s, context->threads, lf_div_up(bytes, LF_STAGE_BYTES), copy_window,
                           &job);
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
