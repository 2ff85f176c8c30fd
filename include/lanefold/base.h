/* Statuses, devices and contexts. Include <lanefold.h>. */
#ifndef LANEFOLD_BASE_H
#define LANEFOLD_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define LF_API extern "C" __attribute__((visibility("default")))
#else
#define LF_API __attribute__((visibility("default")))
#endif
#define LF_NODISCARD __attribute__((warn_unused_result))

#define LF_VERSION "0.1.0"

/* The version of the library in use, which may be later than the header's LF_VERSION. */
LF_API const char *lf_version(void);

typedef enum lf_status {
    LF_OK = 0,
    LF_INVALID = 1,     /* an argument or an expression is wrong */
    LF_NOT_FOUND = 2,   /* no such file or column */
    LF_IO = 3,          /* reading or writing failed */
    LF_CORRUPT = 4,     /* the data breaks the rules of its format */
    LF_UNSUPPORTED = 5, /* valid, but not something Lanefold handles */
    LF_LIMIT = 6,       /* past a stated limit of size or nesting */
    LF_NO_MEMORY = 7,   /* on the host or on the device */
    LF_DEVICE = 8,      /* no such GPU, or its driver or compiler failed */
    LF_ARITHMETIC = 9,  /* division by zero, or overflow of an exact result */
    LF_CANCELLED = 10
} lf_status;

typedef struct lf_error {
    lf_status status;
    char message[2044]; /* NUL-terminated; may quote names from a file */
} lf_error;

/* Where memory lives: LF_HOST, or LF_CUDA(n) for the GPU with CUDA ordinal n. */
typedef int32_t lf_device;
#define LF_HOST 0
#define LF_CUDA(ordinal) ((ordinal) + 1)

/* A CUstream or cudaStream_t. NULL is the legacy default stream. The CPU ignores it. */
typedef void *lf_stream;

/* A context is a device with its threads, memory pool and compiled kernels. */
typedef struct lf_context lf_context;

typedef struct lf_context_options {
    size_t size;
    /* "auto" (the default: the first GPU if it is usable, else the CPU), "cpu", "cuda" or
     * "cuda:N". Letter case and surrounding spaces do not matter. */
    const char *device;
    /* Host threads, the calling one included. Default: the cores this process may use, by its
     * affinity mask and its container's CPU quota. */
    size_t threads;
    /* One call refuses to allocate more than this for results and scratch. Default: 1 TiB. */
    uint64_t max_decoded_bytes;
    /* Freed memory kept for reuse, on the host and on the device each. Default: an eighth of that
     * memory, or of the container's limit on it. A GPU keeps twice that until the context has been
     * idle for a moment. 1 keeps none. */
    uint64_t max_retained_bytes;
    /* The folder of compiled kernels. Default: $LANEFOLD_CACHE, else lanefold in the XDG cache
     * folder. "" keeps none on disk. */
    const char *cache_path;
    /* Replaces the allocator of the context's device; give both or neither. `allocate` returns
     * NULL, or memory aligned to 64 bytes that any stream may use. Called from any thread.
     * `deallocate` is called when the last array or export of the memory is released, and must
     * itself allow for work that a consumer of the export still has queued. */
    void *(*allocate)(void *user, size_t bytes);
    void (*deallocate)(void *user, void *data, size_t bytes);
    void *user;
} lf_context_options;

LF_API LF_NODISCARD lf_status lf_context_create(const lf_context_options *options, lf_context **out,
                                                lf_error *err);
LF_API void lf_context_release(lf_context *context);

/* Changes max_retained_bytes. Freed memory past the new limit is given back before the call
 * returns. If some of it had been exported, the call first waits for the work queued on the GPU. */
LF_API LF_NODISCARD lf_status lf_context_set_max_retained_bytes(lf_context *context, uint64_t bytes,
                                                                lf_error *err);

LF_API lf_device lf_context_device(const lf_context *context);

/* One line about the device, valid as long as the context. If "auto" chose the CPU, it says why. */
LF_API const char *lf_context_describe(const lf_context *context);

/* NULL, unless "auto" chose the CPU although an NVIDIA driver is installed. It is then one line for
 * the user, with the cause and the cure, and valid as long as the context. */
LF_API const char *lf_context_warning(const lf_context *context);

#endif
