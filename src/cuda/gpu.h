/* One GPU, used as a guest: through its primary context, and never synchronised as a whole. */
#pragma once

#include "core/map.h"
#include "core/threads.h"
#include "cuda/driver.h"
#include "cuda/nvrtc.h"
#include "cuda/pool.h"

#include <limits.h>
#include <pthread.h>

/* A copy costs the bus 10 microseconds besides its bytes, and larger stages leave a core's cache.
 */
#define LF_STAGE_BYTES ((size_t)2 << 20)

/* Pinned host memory with a stream of its own, lent to one thread at a time. */
typedef struct lf_stage {
    struct lf_stage *next;
    void *stream;
    char *data; /* LF_STAGE_BYTES */
} lf_stage;

typedef struct lf_gpu {
    lf_object object;
    int ordinal, device;
    int capability; /* 90 for sm_90 */
    int multiprocessors;
    int cache_bytes;        /* L2 */
    bool overlaps_launches; /* see lf_plan_overlap */
    size_t memory_bytes;
    char name[128]; /* "NVIDIA H100 80GB HBM3 sm_90" */
    lf_target target;
    void *context;
    lf_pool *pool;
    /* A graph has captured one of our launches, and may replay it on any stream. From then on all
     * memory is freed as if it had been exported. */
    atomic_bool is_in_graph;

    pthread_mutex_t lock; /* over the rest */
    lf_stage *stages;
    lf_bytes fault_pages;
    uint8_t *free_faults;
    lf_map kernel_index, shape_index; /* by source, and by shape */
    struct lf_kernel *kernels;
    pthread_cond_t kernel_settled;

    char precompiled_path[PATH_MAX];
    char cache_path[];
} lf_gpu;

/* The pool keeps up to `retained_bytes` of freed memory; 0 for an eighth of the card's. */
lf_gpu *lf_gpu_open(lf_scope *s, int ordinal, uint64_t retained_bytes, const char *cache_path);

/* Driver calls go between these two, which may nest. Leave only if entering succeeded. In between,
 * another thread's graph capture neither forbids a call nor is invalidated by it. */
bool lf_gpu_enter(lf_scope *s, const lf_gpu *gpu);
void lf_gpu_leave(void);

/* Extends that to a capture of this thread's own, until the matching lf_gpu_leave. It is for work
 * that is not meant to be part of the graph, such as freeing. */
void lf_gpu_allow_in_capture(void);

/* The rest enter by themselves. */

bool lf_gpu_wait(lf_scope *s, const lf_gpu *gpu, void *stream);

/* Whether work on `stream` has yet to finish. False after a failure. */
bool lf_gpu_is_busy(lf_scope *s, const lf_gpu *gpu, void *stream);

/* Whether the caller's `stream` is being captured. True too if the driver cannot say. */
bool lf_gpu_is_capturing(const lf_gpu *gpu, void *stream);

/* Sets `is_in_graph` if the caller's `stream` is being captured. */
void lf_gpu_note_capture(lf_gpu *gpu, void *stream);

/* Copies to the host after the work on the default stream, for a caller who has no lf_gpu. Opening
 * one is slow, and closing it waits for the whole device. While a blocking stream is captured, the
 * default stream cannot be used, and this returns false with no failure. */
bool lf_gpu_peek(lf_scope *s, int ordinal, void *to, const void *from, size_t bytes);

/* Return a stage only when its stream is idle. */
lf_stage *lf_gpu_borrow_stage(lf_scope *s, lf_gpu *gpu);
void lf_gpu_return_stage(lf_gpu *gpu, lf_stage *stage);

/* LF_FAULT_COUNT zeroed bytes of host memory that kernels can write, so that reading them takes no
 * copy. */
uint8_t *lf_gpu_borrow_faults(lf_scope *s, lf_gpu *gpu);
void lf_gpu_return_faults(lf_gpu *gpu, uint8_t *faults);

/* kernels.c */

/* Gives the function "lf_kernel" of each source: from memory, from disk, or compiled in parallel.
 * They last as long as `gpu`. Adds the number compiled to `*compiled`. */
bool lf_gpu_kernels(lf_scope *s, lf_gpu *gpu, lf_threads *threads, const char *const *sources,
                    size_t count, void **functions, uint64_t *compiled);

/* The function that is known under `key`, or NULL. With `loaded`, that becomes it. Writing a
 * kernel's source takes longer than launching it, so plans look it up by its shape first. */
void *lf_gpu_kernel_of(lf_scope *s, lf_gpu *gpu, const void *key, size_t size, void *loaded);

/* `unload` is false where the driver can no longer be called. */
void lf_gpu_drop_kernels(lf_gpu *gpu, bool unload);
