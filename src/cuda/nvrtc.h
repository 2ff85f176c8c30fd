/* Compiling CUDA source at run time. */
#pragma once

#include "core/bytes.h"

/* The device code of the library, which the build embeds. Sources include these by path. */
extern const char *const lf_embedded_paths[], *const lf_embedded_texts[];
extern const int lf_embedded_count;
extern const char lf_embedded_digest[];

typedef struct lf_target {
    char architecture[48]; /* NVRTC's option */
    bool is_ptx;           /* the GPU is newer than NVRTC, so the driver finishes the job */
    char identity[512];    /* all but the source that decides what the compiler makes */
} lf_target;

/* Loads NVRTC, once, and chooses what to compile to. `capability` is 90 for sm_90. */
bool lf_nvrtc_target(lf_scope *s, int driver_version, int capability, lf_target *target);

/* Appends a loadable image of `source`. A failure carries the compiler's log. */
bool lf_nvrtc_compile(lf_scope *s, const lf_target *target, const char *source, lf_bytes *image);
