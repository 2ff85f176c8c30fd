#include "runtime/side_stream.h"

#include "cuda/gpu.h"

typedef struct side_stream {
    lf_object object;
    lf_gpu *gpu;
    lf_stage *stage;
} side_stream;

/* The plans that ran on it are younger, so the scope has waited for them by now. */
static void return_stream(void *self)
{
    const side_stream *side = self;

    if (side->stage)
        lf_gpu_return_stage(side->gpu, side->stage);
}

lf_stream lf_side_stream(lf_scope *s, const lf_context *context)
{
    side_stream *side = context->gpu ? lf_scope_new(s, sizeof *side, return_stream) : NULL;

    if (!side)
        return NULL;
    side->gpu = context->gpu;
    side->stage = lf_gpu_borrow_stage(s, side->gpu);
    return side->stage ? side->stage->stream : NULL;
}
