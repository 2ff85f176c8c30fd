#include "cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

struct lf_driver lf_driver;

static lf_error failure;

bool lf_load_symbol(lf_scope *s, void *library, const char *symbol, void *field)
{
    void *address = lf_ok(s) ? dlsym(library, symbol) : NULL;

    memcpy(field, &address, sizeof address);
    return lf_require(s, address, LF_DEVICE, "the installed CUDA is too old: it lacks %s", symbol);
}

bool lf_driver_check(lf_scope *s, cu_result result, const char *call)
{
    const char *text = NULL;

    if (result == 0)
        return true;
    lf_driver.cuGetErrorString(result, &text);
    lf_scope_fail(s, result == CU_OUT_OF_MEMORY ? LF_NO_MEMORY : LF_DEVICE,
                  "%s failed: %s (CUDA error %d)", call, text ? text : "unknown error", result);
    return false;
}

static void in_child(void)
{
    static const lf_error forked = {
        LF_DEVICE, "CUDA cannot be used in a process forked after its parent used it: "
                   "start the process by spawn or exec, or use the CPU"};

    failure = forked;
}

static void load(void)
{
    lf_scope s = lf_scope_open(&failure);
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);

    if (!library)
        lf_scope_fail(&s, LF_DEVICE, "no NVIDIA driver: %s", dlerror());
#define LOAD(name, suffix, params) lf_load_symbol(&s, library, #name suffix, &lf_driver.name);
    LF_DRIVER_CALLS(LOAD)
    if (lf_cu(&s, cuInit, 0))
        pthread_atfork(NULL, NULL, in_child);
}

bool lf_driver_ready(lf_scope *s)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
    return lf_require(s, failure.status == LF_OK, failure.status, "%s", failure.message);
}
