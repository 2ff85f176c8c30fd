/* From source to a loaded function, through the caches in memory and on disk. */
#include "core/folders.h"
#include "cuda/cache.h"
#include "cuda/gpu.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct lf_kernel {
    struct lf_kernel *next;    /* of the GPU's */
    struct lf_kernel *similar; /* with the same hash */
    void *module, *function;   /* NULL until it is loaded */
    bool is_claimed;           /* some thread is building it */
    char source[];
} lf_kernel;

typedef struct batch {
    lf_gpu *gpu;
    const char *const *sources;
    size_t *missing;
    bool waits; /* for a kernel that another thread is building */
    atomic_uint compiled;
} batch;

/* Finds or adds it, under the lock. */
static lf_kernel *entry_of(lf_scope *s, lf_gpu *gpu, const char *source)
{
    const size_t size = strlen(source);
    lf_map_value *bucket = lf_map_at(s, &gpu->kernel_index, NULL, lf_hash(0, source, size));
    lf_kernel *kernel = bucket ? bucket->pointer : NULL;

    while (kernel && strcmp(kernel->source, source) != 0)
        kernel = kernel->similar;
    if (kernel || !bucket)
        return kernel;
    if (!(kernel = calloc(1, sizeof *kernel + size + 1)))
        return lf_fail(s, LF_NO_MEMORY, "out of host memory");
    memcpy(kernel->source, source, size);
    kernel->next = gpu->kernels;
    kernel->similar = bucket->pointer;
    return bucket->pointer = gpu->kernels = kernel;
}

static void *find(lf_scope *s, lf_gpu *gpu, const char *source)
{
    const lf_kernel *kernel;
    void *function;

    pthread_mutex_lock(&gpu->lock);
    kernel = entry_of(s, gpu, source);
    function = kernel ? kernel->function : NULL;
    pthread_mutex_unlock(&gpu->lock);
    return function;
}

/* The kernel, if this thread is to build it. */
static lf_kernel *claim(lf_scope *s, lf_gpu *gpu, const char *source, bool waits)
{
    lf_kernel *kernel;

    pthread_mutex_lock(&gpu->lock);
    kernel = entry_of(s, gpu, source);
    while (kernel && kernel->is_claimed && waits)
        pthread_cond_wait(&gpu->kernel_settled, &gpu->lock);
    if (kernel && !kernel->is_claimed && !kernel->function)
        kernel->is_claimed = true;
    else
        kernel = NULL;
    pthread_mutex_unlock(&gpu->lock);
    return kernel;
}

/* Ends the claim, also after a failure. */
static void load(lf_scope *s, lf_gpu *gpu, lf_kernel *kernel, const lf_bytes *image)
{
    void *module = NULL, *function = NULL;

    if (lf_ok(s) && lf_gpu_enter(s, gpu)) {
        if (lf_cu(s, cuModuleLoadData, &module, image->data) &&
            !lf_cu(s, cuModuleGetFunction, &function, module, "lf_kernel"))
            lf_driver.cuModuleUnload(module);
        lf_gpu_leave();
    }
    pthread_mutex_lock(&gpu->lock);
    if (lf_ok(s)) {
        kernel->module = module;
        kernel->function = function;
    }
    kernel->is_claimed = false;
    pthread_cond_broadcast(&gpu->kernel_settled);
    pthread_mutex_unlock(&gpu->lock);
}

/* $LANEFOLD_DUMP names a folder for the source and the code of each kernel. */
static void dump(const char *source, const char *extension, const void *data, size_t size)
{
    const char *folder = getenv("LANEFOLD_DUMP");
    char name[64];

    if (!folder || !*folder)
        return;
    snprintf(name, sizeof name, "%016" PRIx64 ".%s", lf_hash(0, source, strlen(source)), extension);
    lf_replace_file(folder, name, data, size);
}

static void build(lf_scope *s, void *arg, size_t index, size_t worker)
{
    batch *work = arg;
    lf_gpu *gpu = work->gpu;
    const char *source = work->sources[work->missing[index]];
    lf_bytes *key = lf_bytes_new(s), *image = lf_bytes_new(s);
    lf_kernel *kernel = claim(s, gpu, source, work->waits);

    if (!kernel)
        return;
    lf_bytes_print(s, key, "%s\n%s", gpu->target.identity, source);
    if (lf_ok(s) && !lf_cache_get(s, gpu->cache_path, key->data, image) &&
        lf_nvrtc_compile(s, &gpu->target, source, image)) {
        lf_cache_put(gpu->cache_path, key->data, image);
        work->compiled++;
    }
    dump(source, lf_ok(s) ? "cu" : "failed", source, strlen(source));
    if (lf_ok(s))
        dump(source, gpu->target.is_ptx ? "ptx" : "cubin", image->data, image->size);
    load(s, gpu, kernel, image);
}

bool lf_gpu_kernels(lf_scope *s, lf_gpu *gpu, lf_threads *threads, const char *const *sources,
                    size_t count, void **functions, uint64_t *compiled)
{
    batch work = {gpu, sources, lf_scope_alloc(s, count, sizeof(size_t))};

    /* Threads often want the same kernels. Each builds those that are free before it waits. */
    for (size_t missing = 1; missing && lf_ok(s) && lf_driver_ready(s); work.waits = true) {
        missing = 0;
        for (size_t i = 0; i < count; i++)
            if (!(functions[i] = find(s, gpu, sources[i])))
                work.missing[missing++] = i;
        lf_parallel_for(s, threads, missing, build, &work);
    }
    if (work.compiled)
        lf_cache_trim(gpu->cache_path);
    *compiled += work.compiled;
    return lf_ok(s);
}

void lf_gpu_drop_kernels(lf_gpu *gpu, bool unload)
{
    for (lf_kernel *kernel = gpu->kernels, *next; kernel; kernel = next) {
        next = kernel->next;
        if (unload && kernel->module)
            lf_driver.cuModuleUnload(kernel->module);
        free(kernel);
    }
    gpu->kernels = NULL;
    lf_map_free(&gpu->kernel_index);
}
