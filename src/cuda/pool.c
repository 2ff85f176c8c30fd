#include "cuda/pool.h"

#include "cuda/block_cache.h"
#include "cuda/gpu.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* A fence adds 2 microseconds to a call of 15 on an H100, so small blocks share one. */
#define BLOCKS_PER_FENCE 8
#define BYTES_PER_FENCE (UINT64_C(4) << 20)

/* The driver's allocator slows down as the number of blocks grows. */
#define MOST_PARKED_BLOCKS 4096

/* How long the background thread leaves a loop to fence its blocks, before it makes a barrier. */
#define GRACE_NANOS 200000000

struct lf_pool {
    lf_gpu *gpu;
    void *handle;
    void *stream; /* It only allocates and frees, so waiting for it never waits for a kernel. */
    void *fence;
    bool caches;
    _Atomic uint64_t limit, parked_bytes;
    _Atomic uint64_t live_bytes; /* These were allocated and not yet freed. */
    /* Under the default limit, a busy pool may keep this much more until it has been idle. */
    _Atomic uint64_t slack;

    pthread_mutex_t lock; /* Guards the rest, and changes to parked_bytes. */
    lf_bytes parked;      /* The blocks, oldest first. */
    /* Blocks are numbered as they are parked. Those below `freed` have left the list, and those
     * below `fenced` were parked before the fence was last recorded. */
    uint64_t freed, fenced;
    lf_block_cache cache;
    uint64_t slack_used_at; /* When the pool was last found to keep more than its limit; or 0. */

    pthread_t reclaimer; /* The background thread, which starts when it is first needed. */
    pthread_cond_t wake;
    bool has_reclaimer, is_stopping;
};

/* The driver tears itself down when the process exits, and no reclaimer may be inside it then. */
static pthread_rwlock_t exit_lock = PTHREAD_RWLOCK_INITIALIZER;
static bool is_exiting;

static void stop_reclaimers(void)
{
    lf_scope s = lf_scope_open(NULL);

    if (!lf_driver_ready(&s)) /* A forked child has no reclaimers, and may find the lock held. */
        return;
    pthread_rwlock_wrlock(&exit_lock);
    is_exiting = true;
    pthread_rwlock_unlock(&exit_lock);
}

static void watch_exit(void)
{
    (void)atexit(stop_reclaimers);
}

/* The functions from here to `barrier` are called with the lock held. */

static uint64_t next_number(const lf_pool *pool)
{
    return pool->freed + LF_ITEM_COUNT(pool->parked, lf_memory_block);
}

static bool parks_too_much(const lf_pool *pool)
{
    return pool->parked_bytes > pool->limit || next_number(pool) - pool->freed > MOST_PARKED_BLOCKS;
}

static void evict_down_to(lf_pool *pool, uint64_t bytes, size_t count)
{
    while (pool->cache.bytes > bytes || pool->cache.count > count)
        lf_driver.cuMemFreeAsync(lf_block_cache_evict(&pool->cache), pool->stream);
}

static uint64_t cache_capacity(const lf_pool *pool)
{
    return pool->caches ? pool->limit / 4 : 0;
}

static bool suits_cache(const lf_pool *pool, lf_memory_block block)
{
    return block.bytes <= LF_MIN(cache_capacity(pool), LF_LARGEST_CACHED_BLOCK);
}

/* Takes a block that no queued work uses. */
static void recycle(lf_pool *pool, lf_memory_block block)
{
    if (suits_cache(pool, block)) {
        evict_down_to(pool, cache_capacity(pool) - block.bytes, LF_MOST_CACHED_BLOCKS - 1);
        lf_block_cache_add(&pool->cache, block);
    } else {
        lf_driver.cuMemFreeAsync(block.data, pool->stream);
    }
}

static void free_parked_below(lf_pool *pool, uint64_t number)
{
    lf_memory_block *blocks = LF_ITEMS(pool->parked, lf_memory_block);
    const size_t count = number - LF_MIN(pool->freed, number);

    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        recycle(pool, blocks[i]);
        pool->parked_bytes -= blocks[i].bytes;
    }
    pool->freed = number;
    pool->parked.size -= count * sizeof *blocks;
    memmove(blocks, blocks + count, pool->parked.size);
}

/* Frees the fenced blocks if the device has passed the fence. False while it has not. */
static bool poll_fence(lf_pool *pool)
{
    if (pool->fenced > pool->freed && lf_driver.cuEventQuery(pool->fence) == 0)
        free_parked_below(pool, pool->fenced);
    return pool->fenced <= pool->freed;
}

static bool is_main_thread(void)
{
    return syscall(SYS_gettid) == getpid();
}

static void record_fence_if_due(lf_pool *pool, uint64_t most_bytes)
{
    const bool is_due = next_number(pool) - pool->freed >= BLOCKS_PER_FENCE ||
                        pool->parked_bytes > LF_MIN(most_bytes, pool->limit);

    if (is_due && lf_driver.cuCtxRecordEvent && is_main_thread() &&
        lf_driver.cuCtxRecordEvent(pool->gpu->context, pool->fence) == 0)
        pool->fenced = next_number(pool);
}

/* Returns once the work now queued on every stream is done. The driver cannot know which kernels
 * use a piece of pinned memory, so it waits for all of them before it frees one. Unlike
 * cuCtxSynchronize, that is allowed during a capture. */
static bool barrier(void)
{
    void *page;

    return lf_driver.cuMemHostAlloc(&page, 4096, CU_HOST_PORTABLE_MAPPED) == 0 &&
           lf_driver.cuMemFreeHost(page) == 0;
}

/* Waits for the device, and frees the blocks that were parked before. */
static void drain(lf_pool *pool)
{
    uint64_t end;
    bool has_blocks;

    pthread_mutex_lock(&pool->lock);
    end = next_number(pool);
    has_blocks = end > pool->freed;
    pthread_mutex_unlock(&pool->lock);
    if (!has_blocks || !barrier())
        return;
    pthread_mutex_lock(&pool->lock);
    free_parked_below(pool, end);
    pthread_mutex_unlock(&pool->lock);
}

static void empty_cache(lf_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    evict_down_to(pool, 0, 0);
    pthread_mutex_unlock(&pool->lock);
}

/* Has the driver give back what is kept past the limit and `slack`. Returns whether the slack is in
 * use.
 *
 * The driver gives back only memory whose free it has seen complete. Going somewhat below the limit
 * spares the next frees from trimming again. */
static bool trim(lf_pool *pool, uint64_t slack)
{
    const uint64_t limit = pool->limit, most = limit + slack;
    uint64_t reserved = 0, live;

    lf_driver.cuMemPoolGetAttribute(pool->handle, CU_POOL_RESERVED_BYTES, &reserved);
    live = pool->live_bytes;
    if (reserved > live + most) {
        empty_cache(pool); /* A small block would keep the whole page that it lies in. */
        if (lf_driver.cuStreamSynchronize(pool->stream) == 0)
            lf_driver.cuMemPoolTrimTo(pool->handle, live + most - most / 8);
    }
    return slack && reserved > live + limit;
}

/* Frees what is kept past the limit, unless all of that was parked as number `overdue` or later.
 * False if the driver is out of reach. */
static bool reclaim(lf_pool *pool, uint64_t overdue)
{
    lf_scope s = lf_scope_open(NULL);
    bool needs_barrier, is_busy;

    if (!lf_gpu_enter(&s, pool->gpu))
        return false;
    lf_gpu_allow_in_capture();
    pthread_mutex_lock(&pool->lock);
    needs_barrier = poll_fence(pool) && parks_too_much(pool) && pool->freed < overdue;
    is_busy = lf_nanos() < pool->slack_used_at + GRACE_NANOS;
    pool->slack_used_at = is_busy ? pool->slack_used_at : 0;
    pthread_mutex_unlock(&pool->lock);
    if (needs_barrier)
        drain(pool);
    trim(pool, is_busy ? pool->slack : 0);
    lf_gpu_leave();
    return true;
}

/* A fast loop that records no fence would fill the card within the grace period. */
static bool is_filling_the_card(const lf_pool *pool)
{
    return pool->fenced <= pool->freed &&
           pool->parked_bytes > pool->limit + pool->gpu->memory_bytes / 8;
}

/* Sleeps for the grace period, with the lock released. False if the pool is going meanwhile. */
static bool sleep_through_grace(lf_pool *pool)
{
    const uint64_t end = lf_nanos() + GRACE_NANOS;
    const struct timespec deadline = {(time_t)(end / 1000000000), (long)(end % 1000000000)};

    while (pthread_cond_timedwait(&pool->wake, &pool->lock, &deadline) == 0)
        if (pool->is_stopping || is_filling_the_card(pool))
            break;
    return !pool->is_stopping;
}

static void *run_reclaimer(void *arg)
{
    lf_pool *pool = arg;
    bool has_driver = true;

    pthread_mutex_lock(&pool->lock);
    while (has_driver && !pool->is_stopping) {
        const uint64_t overdue = next_number(pool);

        if (!parks_too_much(pool) && !pool->slack_used_at) {
            pthread_cond_wait(&pool->wake, &pool->lock);
        } else if (sleep_through_grace(pool)) {
            pthread_mutex_unlock(&pool->lock);
            pthread_rwlock_rdlock(&exit_lock);
            has_driver = !is_exiting && reclaim(pool, overdue);
            pthread_rwlock_unlock(&exit_lock);
            pthread_mutex_lock(&pool->lock);
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* Called with the lock held. */
static void wake_reclaimer(lf_pool *pool)
{
    if (!pool->has_reclaimer)
        pool->has_reclaimer = lf_thread_start(&pool->reclaimer, run_reclaimer, pool);
    pthread_cond_signal(&pool->wake);
}

/* False if the host has no memory to note the block in. */
static bool park(lf_pool *pool, lf_memory_block parked)
{
    lf_scope s = lf_scope_open(NULL);

    pthread_mutex_lock(&pool->lock);
    if (lf_bytes_add(&s, &pool->parked, &parked, sizeof parked))
        pool->parked_bytes += parked.bytes;
    if (parks_too_much(pool))
        wake_reclaimer(pool);
    pthread_mutex_unlock(&pool->lock);
    return lf_ok(&s);
}

static void note_slack(lf_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    if (!pool->slack_used_at)
        wake_reclaimer(pool);
    pool->slack_used_at = lf_nanos();
    pthread_mutex_unlock(&pool->lock);
}

static lf_memory_block block_at(const lf_pool *pool, void *data, size_t bytes)
{
    return (lf_memory_block){data, pool->caches ? lf_block_size(bytes) : bytes};
}

/* The usual end of a free, which needs no call of the driver. False if the cache has no room. */
static bool keep_in_cache(lf_pool *pool, lf_memory_block block)
{
    bool has_room;

    pthread_mutex_lock(&pool->lock);
    has_room = suits_cache(pool, block) && pool->cache.count < LF_MOST_CACHED_BLOCKS &&
               pool->cache.bytes + block.bytes <= cache_capacity(pool);
    if (has_room)
        lf_block_cache_add(&pool->cache, block);
    pthread_mutex_unlock(&pool->lock);
    return has_room;
}

static void give_back(lf_pool *pool, lf_memory_block block, bool may_be_in_use)
{
    lf_scope s = lf_scope_open(NULL);

    pool->live_bytes -= block.bytes;
    if (!lf_driver_ready(&s) || (!may_be_in_use && keep_in_cache(pool, block)) ||
        !lf_gpu_enter(&s, pool->gpu))
        return;
    lf_gpu_allow_in_capture();
    if (!may_be_in_use || (!park(pool, block) && barrier())) {
        pthread_mutex_lock(&pool->lock);
        recycle(pool, block);
        pthread_mutex_unlock(&pool->lock);
    }
    if (trim(pool, pool->slack))
        note_slack(pool);
    lf_gpu_leave();
}

void lf_gpu_free(lf_gpu *gpu, void *data, size_t bytes)
{
    give_back(gpu->pool, block_at(gpu->pool, data, bytes), false);
}

void lf_gpu_free_exported(lf_gpu *gpu, void *data, size_t bytes)
{
    give_back(gpu->pool, block_at(gpu->pool, data, bytes), true);
}

static void collect(lf_pool *pool, uint64_t most_unfenced)
{
    lf_scope s = lf_scope_open(NULL);

    if (!pool->parked_bytes || !lf_gpu_enter(&s, pool->gpu))
        return;
    pthread_mutex_lock(&pool->lock);
    if (poll_fence(pool))
        record_fence_if_due(pool, most_unfenced);
    pthread_mutex_unlock(&pool->lock);
    lf_gpu_leave();
}

void lf_pool_collect(lf_pool *pool)
{
    collect(pool, BYTES_PER_FENCE);
}

/* False if there is no fence to wait for. */
static bool await_fence(lf_pool *pool)
{
    bool is_fenced;

    pthread_mutex_lock(&pool->lock);
    is_fenced = pool->fenced > pool->freed;
    pthread_mutex_unlock(&pool->lock);
    return is_fenced && lf_driver.cuEventSynchronize(pool->fence) == 0;
}

void lf_pool_collect_down_to(lf_pool *pool, uint64_t bytes)
{
    const uint64_t most_unfenced = LF_MIN(bytes / 2, BYTES_PER_FENCE);
    lf_scope s = lf_scope_open(NULL);

    collect(pool, most_unfenced);
    if (pool->parked_bytes <= bytes || !lf_gpu_enter(&s, pool->gpu))
        return;
    /* The fence may be older than some blocks, which then get the next one. */
    for (int tries = 2; tries-- && pool->parked_bytes > bytes && await_fence(pool);)
        collect(pool, most_unfenced);
    if (pool->parked_bytes > bytes)
        drain(pool);
    lf_gpu_leave();
}

static void *take_from_cache(lf_pool *pool, size_t bytes)
{
    void *data;

    pthread_mutex_lock(&pool->lock);
    data = lf_block_cache_take(&pool->cache, bytes);
    pthread_mutex_unlock(&pool->lock);
    return data;
}

/* The driver can cut what it gets back to any size, so it need not map more memory. */
static void make_room(lf_pool *pool, uint64_t most_freed)
{
    pthread_mutex_lock(&pool->lock);
    evict_down_to(pool, most_freed - LF_MIN(pool->parked_bytes, most_freed), SIZE_MAX);
    pthread_mutex_unlock(&pool->lock);
}

static cu_result ask_driver(lf_pool *pool, size_t bytes, void **data)
{
    if (bytes > pool->gpu->memory_bytes)
        return CU_OUT_OF_MEMORY;
    for (bool is_last_try = false;; is_last_try = true) {
        const cu_result result =
            lf_driver.cuMemAllocFromPoolAsync(data, bytes, pool->handle, pool->stream);

        if (result != CU_OUT_OF_MEMORY || is_last_try || !(pool->parked_bytes || pool->cache.bytes))
            return result;
        drain(pool); /* Waiting is better than failing. */
        empty_cache(pool);
    }
}

static void *take_from_driver(lf_scope *s, lf_pool *pool, size_t bytes, uint64_t most_freed)
{
    const lf_gpu *gpu = pool->gpu;
    size_t free_bytes = 0, total_bytes;
    cu_result result;
    void *data;

    if (!lf_gpu_enter(s, gpu))
        return NULL;
    if (most_freed != UINT64_MAX)
        make_room(pool, most_freed);
    result = ask_driver(pool, bytes, &data);
    if (result == CU_OUT_OF_MEMORY) {
        lf_driver.cuMemGetInfo(&free_bytes, &total_bytes);
        lf_scope_fail(s, LF_NO_MEMORY,
                      "out of GPU memory on cuda:%d: %zu bytes wanted, %zu free of %zu",
                      gpu->ordinal, bytes, free_bytes, gpu->memory_bytes);
    } else if (lf_driver_check(s, result, "cuMemAllocFromPoolAsync") &&
               !lf_cu(s, cuStreamSynchronize, pool->stream)) {
        lf_driver.cuMemFreeAsync(data, pool->stream);
    }
    lf_gpu_leave();
    return lf_ok(s) ? data : NULL;
}

void *lf_gpu_allocate(lf_scope *s, lf_gpu *gpu, size_t bytes, uint64_t most_freed)
{
    lf_pool *pool = gpu->pool;
    const size_t block_bytes = block_at(pool, NULL, bytes).bytes;
    void *data;

    if (!lf_driver_ready(s))
        return NULL;
    lf_pool_collect(pool);
    pool->live_bytes += block_bytes;
    if (!(data = take_from_cache(pool, block_bytes)) &&
        !(data = take_from_driver(s, pool, block_bytes, most_freed)))
        pool->live_bytes -= block_bytes;
    return data;
}

bool lf_gpu_set_retained_bytes(lf_scope *s, lf_gpu *gpu, uint64_t bytes)
{
    lf_pool *pool = gpu->pool;

    if (!lf_gpu_enter(s, gpu))
        return false;
    lf_gpu_allow_in_capture();
    pool->limit = bytes ? LF_MIN(bytes, gpu->memory_bytes) : gpu->memory_bytes / 8;
    pool->slack = bytes ? 0 : pool->limit;
    if (pool->parked_bytes > pool->limit)
        drain(pool);
    empty_cache(pool);
    trim(pool, 0);
    lf_gpu_leave();
    return true;
}

/* The driver's own threshold counts the memory in use too, and acts only when someone synchronises.
 * So it is turned off, and `trim` keeps to the limit. */
lf_pool *lf_pool_create(lf_scope *s, lf_gpu *gpu)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const cu_pool_props props = {.allocation_type = 1, .location_type = 1, gpu->device};
    const char *exact = getenv("LANEFOLD_EXACT_BLOCKS");
    lf_pool *pool = calloc(1, sizeof *pool);
    pthread_condattr_t monotonic;

    if (!pool)
        return lf_fail(s, LF_NO_MEMORY, "out of host memory");
    pthread_once(&once, watch_exit);
    pool->gpu = gpu;
    pool->caches = !exact || strcmp(exact, "1") != 0;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&pool->wake, &monotonic);
    if (lf_cu(s, cuStreamCreate, &pool->stream, CU_STREAM_NON_BLOCKING) &&
        lf_cu(s, cuEventCreate, &pool->fence, CU_EVENT_NO_TIMING) &&
        lf_cu(s, cuMemPoolCreate, &pool->handle, &props) &&
        lf_cu(s, cuMemPoolSetAttribute, pool->handle, CU_POOL_RELEASE_THRESHOLD,
              &(uint64_t){UINT64_MAX}))
        return pool;
    lf_pool_destroy(pool, true);
    return NULL;
}

static void join_reclaimer(lf_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->is_stopping = true;
    pthread_cond_signal(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
    pthread_join(pool->reclaimer, NULL);
}

void lf_pool_destroy(lf_pool *pool, bool has_driver)
{
    lf_scope s = lf_scope_open(NULL);

    if (!pool)
        return;
    if (pool->has_reclaimer && lf_driver_ready(&s)) /* A forked child has no such thread. */
        join_reclaimer(pool);
    if (has_driver) {
        drain(pool);
        empty_cache(pool);
        if (pool->handle)
            lf_driver.cuMemPoolDestroy(pool->handle);
        if (pool->fence)
            lf_driver.cuEventDestroy(pool->fence);
        if (pool->stream)
            lf_driver.cuStreamDestroy(pool->stream);
    }
    lf_bytes_free(&pool->parked);
    free(pool);
}
