#include "cuda/gpu.h"

#include "cuda/precompiled.h"
#include "tree/args.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FAULT_PAGE_BYTES 4096

/* A stack of the capture modes that this thread had before each lf_gpu_enter, two bits to each. */
static _Thread_local uint64_t outer_modes;

static bool enter(lf_scope *s, void *context)
{
    int mode = CU_CAPTURE_THREAD_LOCAL;

    if (!lf_cu(s, cuCtxPushCurrent, context))
        return false;
    lf_driver.cuThreadExchangeStreamCaptureMode(&mode);
    outer_modes = outer_modes << 2 | (unsigned)mode;
    if (mode == CU_CAPTURE_RELAXED)
        lf_gpu_allow_in_capture();
    return true;
}

bool lf_gpu_enter(lf_scope *s, const lf_gpu *gpu)
{
    return lf_driver_ready(s) && enter(s, gpu->context);
}

void lf_gpu_allow_in_capture(void)
{
    lf_driver.cuThreadExchangeStreamCaptureMode(&(int){CU_CAPTURE_RELAXED});
}

void lf_gpu_leave(void)
{
    void *context;

    lf_driver.cuThreadExchangeStreamCaptureMode(&(int){(int)(outer_modes & 3)});
    outer_modes >>= 2;
    lf_driver.cuCtxPopCurrent(&context);
}

static void release_resources(lf_gpu *gpu)
{
    for (const lf_stage *stage = gpu->stages; stage; stage = stage->next) {
        lf_driver.cuStreamDestroy(stage->stream);
        lf_driver.cuMemFreeHost(stage->data);
    }
    for (size_t i = 0; i < LF_ITEM_COUNT(gpu->fault_pages, void *); i++)
        lf_driver.cuMemFreeHost(LF_ITEMS(gpu->fault_pages, void *)[i]);
}

/* After a fork, or while the process exits, the driver is out of reach and owns the remains. */
static void finalize(void *self)
{
    lf_gpu *gpu = self;
    lf_scope s = lf_scope_open(NULL);
    const bool entered = gpu->context && lf_gpu_enter(&s, gpu);

    if (entered)
        lf_gpu_allow_in_capture();
    lf_pool_destroy(gpu->pool, entered);
    lf_gpu_drop_kernels(gpu, entered);
    if (entered) {
        release_resources(gpu);
        lf_gpu_leave();
        lf_driver.cuDevicePrimaryCtxRelease(gpu->device);
    }
    for (lf_stage *stage = gpu->stages, *next; stage; stage = next) {
        next = stage->next;
        free(stage);
    }
    lf_bytes_free(&gpu->fault_pages);
}

/* $LANEFOLD_SM has the GPU run the kernels of an earlier one, so that those can be tested. */
static void choose_kernels(lf_scope *s, lf_gpu *gpu, int driver_version)
{
    const char *named = getenv("LANEFOLD_SM");
    const int own = gpu->capability;
    char *end = NULL;

    if (named && *named)
        gpu->capability = (int)strtol(named, &end, 10);
    if (!lf_require(s, (!end || !*end) && gpu->capability <= own, LF_INVALID,
                    "LANEFOLD_SM must be a number such as 80, and at most this GPU's %d", own) ||
        !lf_nvrtc_target(s, driver_version, gpu->capability, &gpu->target))
        return;
    if (gpu->capability < own)
        lf_nvrtc_retarget(&gpu->target, gpu->capability, true);
    else
        snprintf(gpu->precompiled_path, sizeof gpu->precompiled_path, "%s",
                 lf_precompiled_find(s, own));
}

static bool identify(lf_scope *s, lf_gpu *gpu)
{
    int count = 0, major = 0, minor = 0, version = 0;
    const bool known =
        lf_cu(s, cuDeviceGetCount, &count) &&
        lf_require(s, gpu->ordinal < count, LF_DEVICE,
                   "there is no cuda:%d: this process sees %d GPU%s", gpu->ordinal, count,
                   count == 1 ? "" : "s") &&
        lf_cu(s, cuDeviceGet, &gpu->device, gpu->ordinal) &&
        lf_cu(s, cuDeviceGetName, gpu->name, sizeof gpu->name - 16, gpu->device) &&
        lf_cu(s, cuDeviceGetAttribute, &major, CU_CAPABILITY_MAJOR, gpu->device) &&
        lf_cu(s, cuDeviceGetAttribute, &minor, CU_CAPABILITY_MINOR, gpu->device) &&
        lf_cu(s, cuDeviceGetAttribute, &gpu->multiprocessors, CU_MULTIPROCESSOR_COUNT,
              gpu->device) &&
        lf_cu(s, cuDeviceGetAttribute, &gpu->cache_bytes, CU_L2_CACHE_BYTES, gpu->device) &&
        lf_cu(s, cuDriverGetVersion, &version);

    gpu->capability = 10 * major + minor;
    if (known)
        choose_kernels(s, gpu, version);

    /* Graphs capture such launches from CUDA 12.3 on. */
    gpu->overlaps_launches = gpu->capability >= 90 && !gpu->target.is_ptx && version >= 12030;
    return lf_ok(s);
}

lf_gpu *lf_gpu_open(lf_scope *s, int ordinal, uint64_t retained_bytes, const char *cache_path)
{
    const size_t path_bytes = strlen(cache_path) + 1;
    lf_gpu *gpu = lf_driver_ready(s) ? lf_scope_new(s, sizeof *gpu + path_bytes, finalize) : NULL;
    size_t free_bytes;

    if (!gpu)
        return NULL;
    pthread_mutex_init(&gpu->lock, NULL);
    pthread_cond_init(&gpu->kernel_settled, NULL);
    memcpy(gpu->cache_path, cache_path, path_bytes);
    gpu->ordinal = ordinal;
    if (identify(s, gpu) && lf_cu(s, cuDevicePrimaryCtxRetain, &gpu->context, gpu->device) &&
        lf_gpu_enter(s, gpu)) {
        sprintf(gpu->name + strlen(gpu->name), " sm_%d", gpu->capability);
        if (lf_cu(s, cuMemGetInfo, &free_bytes, &gpu->memory_bytes) &&
            (gpu->pool = lf_pool_create(s, gpu)))
            lf_gpu_set_retained_bytes(s, gpu, retained_bytes);
        lf_gpu_leave();
    }
    return lf_ok(s) ? gpu : NULL;
}

bool lf_gpu_wait(lf_scope *s, const lf_gpu *gpu, void *stream)
{
    if (!lf_gpu_enter(s, gpu))
        return false;
    lf_driver_check(s, lf_driver.cuStreamSynchronize(stream), "cuStreamSynchronize");
    lf_gpu_leave();
    return lf_ok(s);
}

bool lf_gpu_is_busy(lf_scope *s, const lf_gpu *gpu, void *stream)
{
    cu_result result;

    if (!lf_gpu_enter(s, gpu))
        return false;
    if ((result = lf_driver.cuStreamQuery(stream)) != CU_NOT_READY)
        lf_driver_check(s, result, "cuStreamQuery");
    lf_gpu_leave();
    return result == CU_NOT_READY;
}

bool lf_gpu_is_capturing(const lf_gpu *gpu, void *stream)
{
    lf_scope s = lf_scope_open(NULL);
    int status = 0;

    if (lf_gpu_enter(&s, gpu)) {
        (void)lf_cu(&s, cuStreamIsCapturing, stream, &status);
        lf_gpu_leave();
    }
    return status != 0 || !lf_ok(&s);
}

void lf_gpu_note_capture(lf_gpu *gpu, void *stream)
{
    if (stream && lf_gpu_is_capturing(gpu, stream)) /* The default stream cannot be captured. */
        gpu->is_in_graph = true;
}

bool lf_gpu_peek(lf_scope *s, int ordinal, void *to, const void *from, size_t bytes)
{
    bool is_copied = false;
    int device, status;
    void *context;

    if (!lf_driver_ready(s) || !lf_cu(s, cuDeviceGet, &device, ordinal) ||
        !lf_cu(s, cuDevicePrimaryCtxRetain, &context, device))
        return false;
    if (enter(s, context)) {
        lf_gpu_allow_in_capture();
        is_copied = lf_driver.cuStreamIsCapturing(NULL, &status) != CU_CAPTURE_IMPLICIT &&
                    lf_cu(s, cuMemcpyDtoHAsync, to, from, bytes, NULL) &&
                    lf_cu(s, cuStreamSynchronize, NULL);
        lf_gpu_leave();
    }
    lf_driver.cuDevicePrimaryCtxRelease(device);
    return is_copied;
}

static lf_stage *new_stage(lf_scope *s, const lf_gpu *gpu)
{
    lf_stage *stage = calloc(1, sizeof *stage);

    if (lf_require(s, stage, LF_NO_MEMORY, "out of host memory") && lf_gpu_enter(s, gpu)) {
        if (lf_cu(s, cuStreamCreate, &stage->stream, CU_STREAM_NON_BLOCKING) &&
            !lf_cu(s, cuMemHostAlloc, (void **)&stage->data, LF_STAGE_BYTES, 0))
            lf_driver.cuStreamDestroy(stage->stream);
        lf_gpu_leave();
    }
    if (lf_ok(s))
        return stage;
    free(stage);
    return NULL;
}

lf_stage *lf_gpu_borrow_stage(lf_scope *s, lf_gpu *gpu)
{
    lf_stage *stage;

    if (!lf_driver_ready(s))
        return NULL;
    pthread_mutex_lock(&gpu->lock);
    stage = gpu->stages;
    if (stage)
        gpu->stages = stage->next;
    pthread_mutex_unlock(&gpu->lock);
    return stage ? stage : new_stage(s, gpu);
}

void lf_gpu_return_stage(lf_gpu *gpu, lf_stage *stage)
{
    pthread_mutex_lock(&gpu->lock);
    stage->next = gpu->stages;
    gpu->stages = stage;
    pthread_mutex_unlock(&gpu->lock);
}

/* A free slot holds the address of the next. */
static void push_faults(lf_gpu *gpu, uint8_t *faults)
{
    memcpy(faults, &gpu->free_faults, sizeof gpu->free_faults);
    gpu->free_faults = faults;
}

/* Pinning is slow, so slots are cut from pages. */
static void add_fault_page(lf_scope *s, lf_gpu *gpu)
{
    uint8_t *page = NULL;

    if (!lf_cu(s, cuMemHostAlloc, (void **)&page, FAULT_PAGE_BYTES, CU_HOST_PORTABLE_MAPPED))
        return;
    if (!lf_bytes_add(s, &gpu->fault_pages, &page, sizeof page)) {
        lf_driver.cuMemFreeHost(page);
        return;
    }
    for (size_t at = 0; at < FAULT_PAGE_BYTES; at += LF_FAULT_COUNT)
        push_faults(gpu, page + at);
}

uint8_t *lf_gpu_borrow_faults(lf_scope *s, lf_gpu *gpu)
{
    uint8_t *faults;

    if (!lf_gpu_enter(s, gpu))
        return NULL;
    pthread_mutex_lock(&gpu->lock);
    if (!gpu->free_faults)
        add_fault_page(s, gpu);
    faults = gpu->free_faults;
    if (faults) {
        memcpy(&gpu->free_faults, faults, sizeof gpu->free_faults);
        memset(faults, 0, LF_FAULT_COUNT);
    }
    pthread_mutex_unlock(&gpu->lock);
    lf_gpu_leave();
    return faults;
}

void lf_gpu_return_faults(lf_gpu *gpu, uint8_t *faults)
{
    lf_scope s = lf_scope_open(NULL);

    if (!lf_driver_ready(&s))
        return;
    pthread_mutex_lock(&gpu->lock);
    push_faults(gpu, faults);
    pthread_mutex_unlock(&gpu->lock);
}
