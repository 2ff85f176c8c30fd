/* The emulated driver's device and context. */
#include "internal.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

/* Few, so that kernels which size their grid by it go round their loops on small inputs. */
#define MULTIPROCESSORS 2
#define CACHE_BYTES (256 << 10) /* so small that the tables of tests outgrow it */

emu_controls emu_control = {.memory_bytes = (size_t)8 << 30};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned pushed_contexts;

bool is_doomed(emu_call call)
{
    long left = emu_control.fail_in[call];

    emu_control.calls[call]++;
    while (left > 0 && !atomic_compare_exchange_weak(&emu_control.fail_in[call], &left, left - 1))
        continue;
    return left == 1;
}

void die(const char *format, ...)
{
    va_list args;

    fputs("emulator: ", stderr);
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    print_position();
    abort();
}

bool enter(void)
{
    return pushed_contexts && pthread_mutex_lock(&lock) == 0;
}

cu_result leave(cu_result result)
{
    pthread_mutex_unlock(&lock);
    return result;
}

cu_result cuInit(unsigned flags)
{
    const char *memory = getenv("LANEFOLD_EMULATOR_MEMORY");
    const char *error = getenv("LANEFOLD_EMULATOR_INIT_ERROR");
    struct rlimit files;

    if (error)
        return (cu_result)strtol(error, NULL, 10);
    if (memory)
        emu_control.memory_bytes = strtoull(memory, NULL, 10);
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) { /* each module holds one open */
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    pthread_mutex_lock(&lock);
    return leave(memory_start() ? 0 : CU_OUT_OF_MEMORY);
}

cu_result cuDriverGetVersion(int *version)
{
    *version = 13000;
    return 0;
}

cu_result cuGetErrorString(cu_result result, const char **text)
{
    *text = result == CU_OUT_OF_MEMORY       ? "out of memory"
            : result == CU_NO_DEVICE         ? "there is no device"
            : result == CU_INVALID_CONTEXT   ? "no context is current"
            : result == CU_INVALID_IMAGE     ? "not an image for the emulator"
            : result == CU_NO_BINARY_FOR_GPU ? "the cubin is for another GPU"
            : result == CU_OUT_OF_RESOURCES  ? "too many resources requested for launch"
            : result == CU_NOT_SUPPORTED     ? "the emulator lacks this call"
                                             : "invalid argument";
    return 0;
}

cu_result cuDeviceGetCount(int *count)
{
    *count = 1;
    return 0;
}

cu_result cuDeviceGet(int *device, int ordinal)
{
    *device = 0;
    return ordinal == 0 ? 0 : CU_INVALID_DEVICE;
}

cu_result cuDeviceGetName(char *name, int size, int device)
{
    snprintf(name, (size_t)size, "emulator");
    return 0;
}

int claimed_capability(void)
{
    const char *chosen = getenv("LANEFOLD_EMULATOR_SM");

    return chosen ? (int)strtol(chosen, NULL, 10) : 90;
}

cu_result cuDeviceGetAttribute(int *value, int attribute, int device)
{
    const int capability = claimed_capability();

    if (attribute == CU_CAPABILITY_MAJOR)
        *value = capability / 10;
    else if (attribute == CU_CAPABILITY_MINOR)
        *value = capability % 10;
    else if (attribute == CU_MULTIPROCESSOR_COUNT)
        *value = MULTIPROCESSORS;
    else if (attribute == CU_L2_CACHE_BYTES)
        *value = CACHE_BYTES;
    else
        return CU_NOT_SUPPORTED;
    return 0;
}

cu_result cuDevicePrimaryCtxRetain(void **context, int device)
{
    *context = &lock;
    return 0;
}

cu_result cuDevicePrimaryCtxRelease(int device)
{
    return 0;
}

cu_result cuCtxPushCurrent(void *context)
{
    if (context != &lock)
        return CU_INVALID_CONTEXT;
    pushed_contexts++;
    return 0;
}

cu_result cuCtxPopCurrent(void **context)
{
    if (!pushed_contexts)
        die("a context was popped that had not been pushed");
    pushed_contexts--;
    if (context)
        *context = &lock;
    return 0;
}
