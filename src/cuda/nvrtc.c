#include "cuda/nvrtc.h"

#include "cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NVRTC_CALLS(X)                                                                             \
    X(nvrtcVersion, (int *major, int *minor))                                                      \
    X(nvrtcGetNumSupportedArchs, (int *count))                                                     \
    X(nvrtcGetSupportedArchs, (int *capabilities))                                                 \
    X(nvrtcCreateProgram, (void **program, const char *source, const char *name, int count,        \
                           const char *const *headers, const char *const *paths))                  \
    X(nvrtcDestroyProgram, (void **program))                                                       \
    X(nvrtcCompileProgram, (void *program, int count, const char *const *options))                 \
    X(nvrtcGetProgramLogSize, (void *program, size_t *size))                                       \
    X(nvrtcGetProgramLog, (void *program, char *log))                                              \
    X(nvrtcGetCUBINSize, (void *program, size_t *size))                                            \
    X(nvrtcGetCUBIN, (void *program, char *image))                                                 \
    X(nvrtcGetPTXSize, (void *program, size_t *size))                                              \
    X(nvrtcGetPTX, (void *program, char *image))

static struct {
#define FIELD(name, params) int(*name) params;
    NVRTC_CALLS(FIELD)
    int version; /* 1204 for 12.4; 0 until loaded */
} nvrtc;

/* Without fused multiply-add, floats round as they do on the CPU. */
static const char *const common_options[] = {"--std=c++17", "--fmad=false", "--device-int128",
                                             "--device-as-default-execution-space"};

/* Searches the loader's path, NVIDIA's wheels beside Lanefold's own, and the toolkit. */
static void *open_major(int major)
{
    const char *toolkit = getenv("CUDA_HOME"), *own = "";
    char path[4200];
    Dl_info info;
    int folder = 0;
    void *library = NULL;

    if (dladdr(&nvrtc, &info) && strrchr(info.dli_fname, '/')) {
        own = info.dli_fname;
        folder = (int)(strrchr(own, '/') - own);
    }
    for (int place = 0; place < 3 && !library; place++) {
        if (place == 0)
            snprintf(path, sizeof path, "libnvrtc.so.%d", major);
        else if (place == 1)
            snprintf(path, sizeof path, "%.*s/../nvidia/%s/lib/libnvrtc.so.%d", folder, own,
                     major == 12 ? "cuda_nvrtc" : "cu13", major);
        else
            snprintf(path, sizeof path, "%s/lib64/libnvrtc.so.%d",
                     toolkit ? toolkit : "/usr/local/cuda", major);
        library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    }
    return library;
}

/* A driver runs the code of its own major version and of earlier ones. */
static void load(lf_scope *s, int driver_version)
{
    const char *chosen = getenv("LANEFOLD_NVRTC");
    void *library = NULL;
    int major, minor;

    if (chosen && *chosen && !(library = dlopen(chosen, RTLD_NOW | RTLD_LOCAL)))
        lf_scope_fail(s, LF_DEVICE, "cannot load LANEFOLD_NVRTC: %s", dlerror());
    for (major = LF_MIN(driver_version / 1000, 13); major >= 12 && !library; major--)
        library = open_major(major);
    if (!library)
        lf_scope_fail(s, LF_DEVICE,
                      "no NVRTC (12 or 13) for this CUDA %d driver: install the CUDA toolkit, or "
                      "set LANEFOLD_NVRTC to the path of libnvrtc",
                      driver_version / 1000);
#define LOAD(name, params) lf_load_symbol(s, library, #name, &nvrtc.name);
    NVRTC_CALLS(LOAD)
    if (lf_require(s, nvrtc.nvrtcVersion(&major, &minor) == 0, LF_DEVICE, "nvrtcVersion failed"))
        nvrtc.version = 100 * major + minor;
}

bool lf_nvrtc_target(lf_scope *s, int driver_version, int capability, lf_target *target)
{
    static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
    int count = 0, *supported, best = 0, length;

    pthread_mutex_lock(&loading);
    if (lf_ok(s) && !nvrtc.version)
        load(s, driver_version);
    pthread_mutex_unlock(&loading);
    if (!lf_ok(s))
        return false;
    nvrtc.nvrtcGetNumSupportedArchs(&count);
    supported = lf_scope_alloc(s, (size_t)count, sizeof *supported);
    if (supported && nvrtc.nvrtcGetSupportedArchs(supported) == 0)
        for (int i = 0; i < count; i++)
            if (supported[i] <= capability)
                best = LF_MAX(best, supported[i]);
    if (!lf_require(s, best >= 70, LF_DEVICE, "sm_%d is too old for Lanefold with NVRTC %d",
                    capability, nvrtc.version / 100))
        return false;
    target->is_ptx = best != capability;
    snprintf(target->architecture, sizeof target->architecture, "--gpu-architecture=%s_%d",
             target->is_ptx ? "compute" : "sm", best);
    length = sprintf(target->identity, "%s nvrtc-%d %s", lf_embedded_digest, nvrtc.version,
                     target->architecture);
    for (size_t i = 0; i < LF_COUNT(common_options); i++)
        length += sprintf(target->identity + length, " %s", common_options[i]);
    return true;
}

static void fail_with_log(lf_scope *s, void *program, int result, bool has_callers_code)
{
    size_t size = 0;
    char *log;

    nvrtc.nvrtcGetProgramLogSize(program, &size);
    log = lf_scope_alloc(s, size + 1, 1);
    if (log) {
        nvrtc.nvrtcGetProgramLog(program, log);
        lf_scope_fail(s, has_callers_code ? LF_INVALID : LF_DEVICE,
                      "%s did not compile (NVRTC error %d):\n%s",
                      has_callers_code ? "the device function" : "a kernel", result, log);
    }
}

static void take_image(lf_scope *s, void *program, bool is_ptx, lf_bytes *image)
{
    size_t size = 0;
    char *to;

    (is_ptx ? nvrtc.nvrtcGetPTXSize : nvrtc.nvrtcGetCUBINSize)(program, &size);
    to = lf_bytes_add(s, image, NULL, size);
    if (to && (!size || (is_ptx ? nvrtc.nvrtcGetPTX : nvrtc.nvrtcGetCUBIN)(program, to) != 0))
        lf_scope_fail(s, LF_DEVICE, "NVRTC returned no code");
}

bool lf_nvrtc_compile(lf_scope *s, const lf_target *target, const char *source, lf_bytes *image)
{
    const char *options[LF_COUNT(common_options) + 3];
    int count = LF_COUNT(common_options), result;
    void *program = NULL;

    memcpy(options, common_options, sizeof common_options);
    options[count++] = target->architecture;
    if (nvrtc.version >= 1204)
        options[count++] = "--minimal"; /* skips built-ins that no kernel here needs */
    if (nvrtc.version >= 1300)
        options[count++] = "--no-cache"; /* Lanefold has its own */
    if (!lf_require(s,
                    nvrtc.nvrtcCreateProgram(&program, source, "kernel.cu", lf_embedded_count,
                                             lf_embedded_texts, lf_embedded_paths) == 0,
                    LF_DEVICE, "nvrtcCreateProgram failed"))
        return false;
    result = nvrtc.nvrtcCompileProgram(program, count, options);
    if (result != 0)
        fail_with_log(s, program, result, strstr(source, "ops/call.cuh") != NULL);
    else
        take_image(s, program, target->is_ptx, image);
    nvrtc.nvrtcDestroyProgram(&program);
    return lf_ok(s);
}
