#pragma once

#include <lanefold/array.h>

/* BabelStream's kernels. The scalar is 3. */
enum stream_kernel { STREAM_MUL, STREAM_ADD, STREAM_TRIAD, STREAM_NSTREAM };

typedef struct stream_job {
    enum stream_kernel kernel;
    lf_ptype type;
    const void *in[3];
    void *out;
    size_t rows;
} stream_job;

/* "cub_transform". Returns a cudaError_t. */
typedef int stream_peer(const stream_job *job);
