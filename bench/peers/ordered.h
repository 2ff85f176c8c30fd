#pragma once

#include <lanefold/array.h>

typedef struct ordered_job {
    lf_ptype key_type, value_type; /* LF_U64 keys are complex64; lengths are values */
    const void *keys, *values;
    void *keys_out, *values_out;
    int64_t *count;
    size_t rows;
    uint32_t below; /* a filter keeps the keys below this */
    void *scratch;  /* NULL asks for `scratch_bytes` */
    size_t scratch_bytes;
} ordered_job;

/* "cub_run_length_encode", "cub_reduce_by_key", "cub_filter" and "cub_prefix_sum". Each returns a
 * cudaError_t. */
typedef int ordered_peer(ordered_job *job);
