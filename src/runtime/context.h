/* The context: a device, the host's threads, and memory on both. */
#pragma once

#include "core/buffer.h"
#include "core/heap.h"
#include "core/simd.h"
#include "core/threads.h"
#include "runtime/tuning.h"

typedef struct lf_gpu lf_gpu;

struct lf_context {
    lf_object object;
    lf_device device;
    lf_gpu *gpu; /* NULL on the CPU */
    lf_threads *threads;
    lf_heap *heap;
    lf_isa isa;
    lf_tuning tuning;
    lf_context_options options; /* with the defaults filled in, and without the strings */
    char description[512];
};

/* A buffer on LF_HOST or on the context's device, not zeroed. It is aligned to 64 bytes, and
 * backed up to the next multiple of 64. Safe to call from any thread. */
lf_buffer *lf_allocate(lf_scope *s, lf_context *context, lf_device device, uint64_t bytes);

/* Another context on the same device, threads and memory, whose tuning may then be changed. */
lf_context *lf_context_clone(lf_scope *s, const lf_context *context);

/* The context for work on the host, with the same threads and heap. It may be `context` itself. */
lf_context *lf_host_context(lf_scope *s, lf_context *context);

/* A context that shares the device, threads and kernels of `context`, with a lower
 * max_decoded_bytes, and a heap of its own that keeps at most `retained_bytes`. */
lf_context *lf_context_limited(lf_scope *s, const lf_context *context, uint64_t decoded_bytes,
                               uint64_t retained_bytes);
