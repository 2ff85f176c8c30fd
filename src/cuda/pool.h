/* Device memory, from a stream-ordered pool of Lanefold's own.
 *
 * The library waits for its kernels before it frees what they use, so most memory can be reused at
 * once. Exported memory cannot: a consumer drops its tensor as soon as it has queued its work, on
 * streams that we are never told of. Such a block is parked until all the work that the context had
 * queued by then is done. There are two ways to learn that without knowing the streams:
 *
 *   A fence, cuCtxRecordEvent, blocks nobody. But it invalidates any graph capture under way, and
 *   CUDA cannot tell whether there is one. Programs capture on their main thread, so only that
 *   thread records a fence, and only in a call that it would not make while capturing, such as an
 *   allocation. A free never does.
 *
 *   A barrier leaves captures alone and works on every driver. But it waits on the host, and holds
 *   up the launches of other threads meanwhile, as cudaFree does. So it is the last resort: a
 *   background thread makes one when more is parked than the pool may keep, and no fence came. */
#pragma once

#include "core/scope.h"

typedef struct lf_gpu lf_gpu;
typedef struct lf_pool lf_pool;

/* Both are called inside lf_gpu_enter. Where the driver can no longer be called, after a fork or
 * while the process exits, `has_driver` is false and only host memory is freed. */
lf_pool *lf_pool_create(lf_scope *s, lf_gpu *gpu);
void lf_pool_destroy(lf_pool *pool, bool has_driver);

/* Memory that any stream may use at once. With LANEFOLD_EXACT_BLOCKS=1, every block has exactly its
 * size and goes back to the driver, so that compute-sanitizer and the emulator can guard it.
 *
 * Before the driver is asked for memory, cached blocks are given up until they and the parked ones
 * take at most `most_freed` bytes. That is UINT64_MAX for one who has no budget. */
void *lf_gpu_allocate(lf_scope *s, lf_gpu *gpu, size_t bytes, uint64_t most_freed);

/* Neither of these waits for the device, and both are safe during any graph capture. The first is
 * for memory that no queued work uses, and the second parks it. */
void lf_gpu_free(lf_gpu *gpu, void *data, size_t bytes);
void lf_gpu_free_exported(lf_gpu *gpu, void *data, size_t bytes);

/* Frees the parked blocks that the device is done with, and on the main thread fences the others.
 * Every allocation does this. A thread that has others allocate for it calls it instead, where it
 * cannot be capturing. */
void lf_pool_collect(lf_pool *pool);

/* The same for one who has a budget to keep. If more than `bytes` stay parked, this waits for the
 * consumers' work: for a fence if there is one, and else by a barrier. */
void lf_pool_collect_down_to(lf_pool *pool, uint64_t bytes);

/* Keeps at most `bytes` of freed memory. The excess goes back to the driver before this returns,
 * which waits for the device if some of it is parked.
 *
 * 0 stands for an eighth of the card's memory, and twice that until the pool has been idle for a
 * moment. Mapping memory again takes a loop over large results longer than its kernels. */
bool lf_gpu_set_retained_bytes(lf_scope *s, lf_gpu *gpu, uint64_t bytes);
