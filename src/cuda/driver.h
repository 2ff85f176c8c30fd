/* The part of the CUDA driver API that Lanefold uses, loaded on first use. */
#pragma once

#include "core/scope.h"

typedef int cu_result;

enum {
    CU_OUT_OF_MEMORY = 2,
    CU_NOT_READY = 600,
    CU_CAPTURE_IMPLICIT = 906,

    CU_MULTIPROCESSOR_COUNT = 16,
    CU_L2_CACHE_BYTES = 38,
    CU_CAPABILITY_MAJOR = 75,
    CU_CAPABILITY_MINOR = 76,

    CU_STREAM_NON_BLOCKING = 1,
    CU_STREAM_PER_THREAD = 2, /* A handle. That of the legacy default stream is 1, or NULL. */
    CU_CAPTURE_THREAD_LOCAL = 1,
    CU_CAPTURE_RELAXED = 2,
    CU_EVENT_NO_TIMING = 2,
    CU_HOST_PORTABLE_MAPPED = 3,
    CU_POOL_RELEASE_THRESHOLD = 4,
    CU_POOL_RESERVED_BYTES = 5,
    CU_LAUNCH_PROGRAMMATIC_SERIALIZATION = 6
};

typedef struct cu_pool_props {
    int allocation_type; /* 1: pinned */
    int handle_types;
    int location_type; /* 1: a device */
    int location_id;
    unsigned char reserved[72];
} cu_pool_props;

typedef struct cu_launch_attribute {
    int id;
    _Alignas(8) int value[16];
} cu_launch_attribute;

typedef struct cu_launch {
    unsigned grid[3], block[3], shared_bytes;
    void *stream;
    const cu_launch_attribute *attributes;
    unsigned attribute_count;
} cu_launch;

/* X(name, suffix of the exported symbol, parameters). Handles and device addresses are all
 * pointer-sized, and declared as void *. */
#define LF_DRIVER_CALLS(X)                                                                         \
    X(cuInit, "", (unsigned flags))                                                                \
    X(cuDriverGetVersion, "", (int *version))                                                      \
    X(cuGetErrorString, "", (cu_result result, const char **text))                                 \
    X(cuDeviceGetCount, "", (int *count))                                                          \
    X(cuDeviceGet, "", (int *device, int ordinal))                                                 \
    X(cuDeviceGetName, "", (char *name, int size, int device))                                     \
    X(cuDeviceGetAttribute, "", (int *value, int attribute, int device))                           \
    X(cuDevicePrimaryCtxRetain, "", (void **context, int device))                                  \
    X(cuDevicePrimaryCtxRelease, "_v2", (int device))                                              \
    X(cuCtxPushCurrent, "_v2", (void *context))                                                    \
    X(cuCtxPopCurrent, "_v2", (void **context))                                                    \
    X(cuMemGetInfo, "_v2", (size_t * free, size_t * total))                                        \
    X(cuMemPoolCreate, "", (void **pool, const cu_pool_props *props))                              \
    X(cuMemPoolSetAttribute, "", (void *pool, int attribute, void *value))                         \
    X(cuMemPoolGetAttribute, "", (void *pool, int attribute, void *value))                         \
    X(cuMemPoolTrimTo, "", (void *pool, size_t kept_bytes))                                        \
    X(cuMemPoolDestroy, "", (void *pool))                                                          \
    X(cuMemAllocFromPoolAsync, "", (void **data, size_t bytes, void *pool, void *stream))          \
    X(cuMemFreeAsync, "", (void *data, void *stream))                                              \
    X(cuMemHostAlloc, "", (void **data, size_t bytes, unsigned flags))                             \
    X(cuMemFreeHost, "", (void *data))                                                             \
    X(cuMemcpyHtoDAsync, "_v2", (void *to, const void *from, size_t bytes, void *stream))          \
    X(cuMemcpyDtoHAsync, "_v2", (void *to, const void *from, size_t bytes, void *stream))          \
    X(cuMemcpyDtoDAsync, "_v2", (void *to, const void *from, size_t bytes, void *stream))          \
    X(cuMemsetD8Async, "", (void *to, unsigned char value, size_t bytes, void *stream))            \
    X(cuStreamCreate, "", (void **stream, unsigned flags))                                         \
    X(cuStreamDestroy, "_v2", (void *stream))                                                      \
    X(cuStreamSynchronize, "", (void *stream))                                                     \
    X(cuStreamQuery, "", (void *stream))                                                           \
    X(cuStreamWaitEvent, "", (void *stream, void *event, unsigned flags))                          \
    X(cuStreamIsCapturing, "", (void *stream, int *status))                                        \
    X(cuThreadExchangeStreamCaptureMode, "", (int *mode))                                          \
    X(cuEventCreate, "", (void **event, unsigned flags))                                           \
    X(cuEventDestroy, "_v2", (void *event))                                                        \
    X(cuEventRecord, "", (void *event, void *stream))                                              \
    X(cuEventQuery, "", (void *event))                                                             \
    X(cuEventSynchronize, "", (void *event))                                                       \
    X(cuEventElapsedTime, "", (float *millis, void *start, void *end))                             \
    X(cuModuleLoadData, "", (void **module, const void *image))                                    \
    X(cuModuleUnload, "", (void *module))                                                          \
    X(cuModuleGetFunction, "", (void **function, void *module, const char *name))                  \
    X(cuLaunchKernelEx, "", (const cu_launch *launch, void *function, void **params, void **extra))

/* These are NULL in a driver from before CUDA 12.5. */
#define LF_NEWER_DRIVER_CALLS(X) X(cuCtxRecordEvent, "", (void *context, void *event))

#define LF_DRIVER_FIELD(name, suffix, params) cu_result(*name) params;
extern struct lf_driver {
    LF_DRIVER_CALLS(LF_DRIVER_FIELD)
    LF_NEWER_DRIVER_CALLS(LF_DRIVER_FIELD)
} lf_driver;

/* Loads and starts the driver, once. Fails in a process forked after that, which CUDA forbids. */
bool lf_driver_ready(lf_scope *s);

/* Whether lf_driver_ready has found a driver, usable or not. */
bool lf_driver_is_installed(void);

bool lf_driver_check(lf_scope *s, cu_result result, const char *call);

/* Makes a driver call unless the scope has failed. A failure names the call. */
#define lf_cu(s, name, ...) (lf_ok(s) && lf_driver_check(s, lf_driver.name(__VA_ARGS__), #name))

/* Sets the function pointer at `field` to a symbol of `library`. */
bool lf_load_symbol(lf_scope *s, void *library, const char *symbol, void *field);
