#pragma once

#include <lanefold/query.h>

/* Each function returns a cudaError_t. CUB's follow its rule: without `scratch`, they set
 * `scratch_bytes`. */

typedef struct reduce_job {
    lf_aggregate aggregate; /* a sum, in 64 bits, or a maximum */
    lf_ptype type;
    const void *in[4];
    uint32_t limit;
    size_t rows;
    void *out, *scratch;
    size_t scratch_bytes;
} reduce_job;

/* "cub_reduce"; "cub_sum_below", of the u32 under `limit`; and "cub_q6", over i64 columns of the
 * ship date, discount, quantity and price. */
typedef int reduce_peer(reduce_job *job);

#define GATHER_COLUMNS 8

typedef struct gather_job {
    const void *in[GATHER_COLUMNS];
    void *out[GATHER_COLUMNS];
    unsigned sizes[GATHER_COLUMNS]; /* 4, 8 or 16 */
    const int64_t *indices;
    size_t count;
} gather_job;

/* "plain_gather": all columns in one launch. */
typedef int gather_peer(const gather_job *job);
