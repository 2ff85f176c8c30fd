/* The context: a device, the host's threads, and memory on both. */
#pragma once

#include "core/buffer.h"
#include "core/heap.h"
#include "core/simd.h"
#include "core/threads.h"
#include "runtime/tuning.h"

typedef struct lf_gpu lf_gpu;
typedef struct lf_allowance lf_allowance;

/* Counts what the contexts that share it hold of their device's memory. An allocation past the
 * limit fails as LF_LIMIT. */
typedef struct lf_meter {
    lf_object object;
    uint64_t limit;
    _Atomic uint64_t held, peak; /* The peak counts what was refused. */
    atomic_bool has_refused;
} lf_meter;

struct lf_context {
    lf_object object;
    lf_device device;
    lf_gpu *gpu; /* NULL on the CPU */
    lf_threads *threads;
    lf_heap *heap;
    lf_meter *meter;         /* or NULL */
    lf_allowance *allowance; /* or NULL */
    lf_isa isa;
    lf_tuning tuning;
    lf_context_options options; /* with the defaults filled in, and without the strings */
    char description[512];
    char warning[640]; /* See lf_context_warning. */
    bool works_ahead;  /* Its results wait behind others, so no cache of the CPU will hold them. */
};

/* A buffer on LF_HOST or on the context's device, not zeroed. It is aligned to 64 bytes, and
 * backed up to the next multiple of 64. Safe to call from any thread. */
lf_buffer *lf_allocate(lf_scope *s, lf_context *context, lf_device device, uint64_t bytes);

/* The context that allocated `buffer` or what it is a part of. It is NULL for imported memory. */
lf_context *lf_context_of_buffer(lf_buffer *buffer);

/* Another context on the same device, threads and memory, whose tuning may then be changed. */
lf_context *lf_context_clone(lf_scope *s, const lf_context *context);

/* The context for work on the host, with the same threads and heap. It may be `context` itself. */
lf_context *lf_host_context(lf_scope *s, lf_context *context);

/* A context that shares the device, threads and kernels of `context`, for a job that must keep
 * within `budget` bytes. The job bounds what it holds, and the context the freed blocks that it
 * keeps beside that. It has a heap of its own, which keeps at most `retained_bytes`. */
lf_context *lf_context_budgeted(lf_scope *s, const lf_context *context, uint64_t budget,
                                uint64_t retained_bytes);

/* A clone with a new meter, which allows it `bytes`. */
lf_context *lf_context_metered(lf_scope *s, const lf_context *context, uint64_t bytes);

/* A context that shares the device, kernels and memory of `context`, with another number of threads
 * and another max_decoded_bytes. 0 leaves either as it is. */
lf_context *lf_context_reconfigured(lf_scope *s, const lf_context *context, size_t threads,
                                    uint64_t decoded_bytes);
