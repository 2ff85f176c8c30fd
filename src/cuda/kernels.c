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
    void *module, *function;
    char source[];
} lf_kernel;

typedef struct batch {
    lf_gpu *gpu;
    const char *const *sources;
    void **functions;
    size_t *missing;
    atomic_uint compiled;
} batch;

static lf_map_value *bucket_of(lf_scope *s, lf_gpu *gpu, const char *source)
{
    return lf_map_at(s, &gpu->kernel_index, NULL, lf_hash(0, source, strlen(source)));
}

static void *find(lf_scope *s, lf_gpu *gpu, const char *source)
{
    const lf_map_value *bucket;
    const lf_kernel *kernel;

    pthread_mutex_lock(&gpu->lock);
    bucket = bucket_of(s, gpu, source);
    kernel = bucket ? bucket->pointer : NULL;
    while (kernel && strcmp(kernel->source, source) != 0)
        kernel = kernel->similar;
    pthread_mutex_unlock(&gpu->lock);
    return kernel ? kernel->function : NULL;
}

/* Two threads may bring the same kernel at once. Both copies then stay. */
static void remember(lf_scope *s, lf_gpu *gpu, lf_kernel *kernel)
{
    lf_map_value *bucket;

    pthread_mutex_lock(&gpu->lock);
    kernel->next = gpu->kernels;
    gpu->kernels = kernel;
    bucket = bucket_of(s, gpu, kernel->source);
    if (bucket) {
        kernel->similar = bucket->pointer;
        bucket->pointer = kernel;
    }
    pthread_mutex_unlock(&gpu->lock);
}

static void *load(lf_scope *s, lf_gpu *gpu, const char *source, const lf_bytes *image)
{
    const size_t source_bytes = strlen(source) + 1;
    lf_kernel *kernel = calloc(1, sizeof *kernel + source_bytes);

    if (lf_require(s, kernel, LF_NO_MEMORY, "out of host memory") && lf_gpu_enter(s, gpu)) {
        if (lf_cu(s, cuModuleLoadData, &kernel->module, image->data) &&
            !lf_cu(s, cuModuleGetFunction, &kernel->function, kernel->module, "lf_kernel"))
            lf_driver.cuModuleUnload(kernel->module);
        lf_gpu_leave();
    }
    if (!lf_ok(s)) {
        free(kernel);
        return NULL;
    }
    memcpy(kernel->source, source, source_bytes);
    remember(s, gpu, kernel);
    return kernel->function;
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

    lf_bytes_print(s, key, "%s\n%s", gpu->target.identity, source);
    if (lf_ok(s) && !lf_cache_get(s, gpu->cache_path, key->data, image) &&
        lf_nvrtc_compile(s, &gpu->target, source, image)) {
        lf_cache_put(gpu->cache_path, key->data, image);
        work->compiled++;
    }
    dump(source, lf_ok(s) ? "cu" : "failed", source, strlen(source));
    if (!lf_ok(s))
        return;
    dump(source, gpu->target.is_ptx ? "ptx" : "cubin", image->data, image->size);
    work->functions[work->missing[index]] = load(s, gpu, source, image);
}

bool lf_gpu_kernels(lf_scope *s, lf_gpu *gpu, lf_threads *threads, const char *const *sources,
                    size_t count, void **functions, uint64_t *compiled)
{
    batch work = {gpu, sources, functions, lf_scope_alloc(s, count, sizeof(size_t)), 0};
    size_t missing_count = 0;

    for (size_t i = 0; i < count && lf_driver_ready(s); i++)
        if (!(functions[i] = find(s, gpu, sources[i])))
            work.missing[missing_count++] = i;
    lf_parallel_for(s, threads, missing_count, build, &work);
    if (work.compiled)
        lf_cache_trim(gpu->cache_path);
    *compiled += work.compiled;
    return lf_ok(s);
}

void lf_gpu_drop_kernels(lf_gpu *gpu, bool unload)
{
    for (lf_kernel *kernel = gpu->kernels, *next; kernel; kernel = next) {
        next = kernel->next;
        if (unload)
            lf_driver.cuModuleUnload(kernel->module);
        free(kernel);
    }
    gpu->kernels = NULL;
    lf_map_free(&gpu->kernel_index);
}
